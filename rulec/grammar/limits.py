"""Sizes past which input is refused, each far above real use."""

MAX_DOCUMENT_CHARACTERS = 2_000_000
MAX_RULE_CHARACTERS = 200_000
MAX_TESTS = 2_000
"""Columns named in one rule."""
MAX_OPERATORS = 10_000
"""Arithmetic signs, `and` and `or` in one rule."""
MAX_DEPTH = 120
"""Brackets or operators inside one another. A sum of n terms is n deep."""
MAX_NESTED_CALLS = 6
"""Functions, `%` and `^` inside one another."""
COPIES = {"%": 2, "^": 4, "min": 4, "max": 4}
"""How often a back end repeats each operand to guard it. Nesting multiplies these."""
FREE_COPIES = 4
MAX_REPEATED_OPERANDS = 1_000
"""The copies of all the columns and numbers that have more than `FREE_COPIES`."""
MAX_SIGNS_IN_A_ROW = 400
"""Characters with no letter or digit among them, in a rule that is not canonical."""
