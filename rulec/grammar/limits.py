"""Sizes past which input is refused, each far above real use."""

MAX_DOCUMENT_CHARACTERS = 2_000_000
MAX_RULE_CHARACTERS = 200_000
MAX_TESTS = 2_000
"""Columns named in one rule."""
MAX_DEPTH = 120
"""Brackets or operators inside one another. A sum of n terms is n deep."""
MAX_NESTED_CALLS = 6
"""Functions, `%` and `^` inside one another: back ends repeat their operands to guard them."""
