"""Typed trees to Polars expressions, which are null where a rule is unknown."""

import operator
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import polars as pl

from rulec.compiler.trigrams import trigrams, trigrams_needed
from rulec.errors import UnsupportedError
from rulec.grammar.nodes import (
    And,
    Arithmetic,
    Between,
    Call,
    Compare,
    Condition,
    Date,
    Field,
    Missing,
    Not,
    Number,
    OneOf,
    Or,
    Similar,
    TextMatch,
    Value,
    columns_of,
    kind_of,
)
from rulec.grammar.printer import to_text

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

Similarity = Callable[[pl.Series, str], pl.Series]
"""Each string's Float64 similarity in meaning to a phrase, null for null."""

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}
PLAIN_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}


def literal_column(name: str, api: Any = pl) -> Any:
    """`pl.col` would expand `*` and `^a.*$` as patterns."""
    is_pattern = name == "*" or (name.startswith("^") and name.endswith("$"))
    return api.selectors.by_name(name).as_expr() if is_pattern else api.col(name)


def cutoff_of(rule: Similar) -> float:
    if rule.cutoff is None:
        raise UnsupportedError(f"{to_text(rule)} has no cut-off yet; give data, or add `at 0.4`")
    return rule.cutoff


class PolarsBackend:
    """`column` gives a conformed column's expression. `api` is Polars, or a recorder of source."""

    def __init__(
        self,
        column: Callable[[str], Any] = literal_column,
        similarity: Similarity | None = None,
        api: Any = pl,
    ) -> None:
        self._column, self._similarity, self._pl = column, similarity, api

    def condition(self, node: Condition) -> Any:
        match node:
            case Field(name):
                return self._column(name)
            case Compare(comparator, left, right):
                return COMPARISONS[comparator](self._known(left), self._known(right))
            case Between(subject, low, high):
                value = self._known(subject)
                return (value >= self._known(low)) & (value <= self._known(high))
            case OneOf(subject, (only,)):
                return self._known(subject) == only
            case OneOf(subject, options):
                return self._known(subject).is_in(list(options))
            case Missing(subject):
                return self._known(subject).is_null()
            case TextMatch("contains", subject, phrase):
                return self._lower(subject).str.contains(phrase, literal=True)
            case TextMatch("starts with", subject, phrase):
                return self._lower(subject).str.starts_with(phrase)
            case TextMatch(_, subject, phrase):
                return self._lower(subject).str.ends_with(phrase)
            case Similar("like", subject, phrase):
                return self.trigrams_found(subject, phrase) >= trigrams_needed(
                    phrase, cutoff_of(node)
                )
            case Similar():
                return self._about(node)
            case Not(operand):
                return ~self.condition(operand)
            case And(operands):
                return self._balanced(operator.and_, operands)
            case Or(operands):
                return self._balanced(operator.or_, operands)

    def trigrams_found(self, subject: Field, phrase: str) -> Any:
        padded = " " + self._lower(subject) + " "
        found = padded.str.extract_many(list(trigrams(phrase)), overlapping=True)
        return found.list.n_unique()

    def _balanced(
        self, connective: Callable[[Any, Any], Any], operands: Sequence[Condition]
    ) -> Any:
        """Polars takes quadratic time to plan a long chain, so halve it."""
        if len(operands) == 1:
            return self.condition(operands[0])
        half = (len(operands) + 1) // 2
        return connective(
            self._balanced(connective, operands[:half]), self._balanced(connective, operands[half:])
        )

    def _lower(self, subject: Field) -> Any:
        return self._column(subject.name).str.to_lowercase()

    def _about(self, node: Similar) -> Any:
        if (similarity := self._similarity) is None:
            raise UnsupportedError(
                f"{to_text(node)} needs an embedding model, so it has no standalone form; "
                "use rulec.compile(...).expressions, or `contains` or `is like`"
            )
        scores = self._column(node.subject.name).map_batches(
            lambda strings: similarity(strings, node.phrase), pl.Float64, is_elementwise=True
        )
        return scores >= cutoff_of(node)

    def _known(self, node: Value) -> Any:
        """The value, null where it is unknown. Polars would sort NaN above every number."""
        value = self._value(node)
        return value.fill_nan(None) if isinstance(node, Arithmetic | Call) else value

    def _value(self, node: Value) -> Any:
        """The value, null or NaN where it is unknown."""
        match node:
            case Field(name):
                return self._column(name)
            case Number(number):
                return self._pl.lit(number, dtype=self._pl.Float64)
            case Date(day):
                return self._pl.lit(day)
            case Arithmetic():
                return self._arithmetic(node)
            case Call():
                return self._call(node)

    def _arithmetic(self, node: Arithmetic) -> Any:
        if node.operator == "^":
            base, exponent = self._known(node.left), self._known(node.right)
            power = base.pow(self._per_row(exponent, node.left))
            return self._pl.when((base != 0) | (exponent >= 0)).then(power)
        left, right = self._value(node.left), self._value(node.right)
        if kind_of(node.left) == "date":
            return (left - right).dt.total_days().cast(self._pl.Float64)
        if node.operator in PLAIN_OPERATORS:
            return PLAIN_OPERATORS[node.operator](left, right)
        is_safe = isinstance(node.right, Number) and node.right.value != 0
        quotient = left / self._per_row(right if is_safe else right.replace(0.0, None), node.left)
        return quotient if node.operator == "/" else left - right * quotient.floor()

    def _per_row(self, operand: Any, other: Value) -> Any:
        """Hides that an operand is constant, or Polars takes a shortcut that rounds differently.

        It would multiply by a divisor's reciprocal, but only for batches of several rows. Where a
        flag is 1 the other operand is null, so the sum changes no result.
        """
        names = columns_of(other)
        if not names:
            return operand
        flags = self._pl.any_horizontal([self._column(name).is_null() for name in names])
        return operand + flags.cast(self._pl.Float64)

    def _call(self, node: Call) -> Any:
        api = self._pl
        if node.function in ("min", "max"):
            values = [self._known(argument) for argument in node.arguments]
            extreme = api.min_horizontal if node.function == "min" else api.max_horizontal
            return api.when(api.all_horizontal([v.is_not_null() for v in values])).then(
                extreme(values)
            )
        value = self._value(node.arguments[0])
        match node.function:
            case "abs":
                return value.abs()
            case "sqrt":
                return value.sqrt()
            case "log":
                return value.replace(0.0, None).log()
            case "round":
                return value.round(0, mode="half_away_from_zero")
            case "length":
                return value.str.len_chars().cast(api.Float64)
        return getattr(value.dt, node.function)().cast(api.Float64)


def truth_frame(
    conditions: Sequence[Condition], conformed: pl.DataFrame, similarity: Similarity | None = None
) -> list[pl.Series]:
    """One Boolean series per rule, null for unknown. Each distinct rule is computed once."""
    backend = PolarsBackend(similarity=similarity)
    names = {condition: str(index) for index, condition in enumerate(dict.fromkeys(conditions))}
    frame = conformed.select(backend.condition(rule).alias(name) for rule, name in names.items())
    return [frame.get_column(names[condition]) for condition in conditions]


def truth_matrix(
    conditions: Sequence[Condition], conformed: pl.DataFrame, similarity: Similarity | None = None
) -> "NDArray[np.float32]":
    """Rows by rules: 1, 0, or NaN for unknown."""
    import numpy as np

    matrix = np.empty((len(conditions), conformed.height), dtype=np.float32)
    for row, series in zip(matrix, truth_frame(conditions, conformed, similarity), strict=True):
        row[:] = series.cast(pl.Float32).to_numpy()
    return matrix.T
