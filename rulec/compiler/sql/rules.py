"""Typed trees to SQL expressions, which are NULL where a rule is unknown."""

from collections import defaultdict
from collections.abc import Sequence

from sqlglot import exp

from rulec.compiler.polars_backend import cutoff_of
from rulec.compiler.sql.dialects import DUCKDB, SQLITE
from rulec.compiler.sql.inputs import read_inputs
from rulec.compiler.sql.lowercase import lower_case
from rulec.compiler.sql.query import Query
from rulec.compiler.sql.syntax import Sql
from rulec.compiler.trigrams import trigrams, trigrams_needed
from rulec.errors import UnsupportedError
from rulec.grammar import nodes
from rulec.grammar.nodes import Condition, Value
from rulec.grammar.printer import to_text
from rulec.grammar.schema import Schema

_MOST_ARGUMENTS = 50


def rules_to_sql(
    conditions: Sequence[Condition],
    names: Sequence[str],
    schema: Schema,
    *,
    dialect: str,
    table: str,
    carry: Sequence[str] = (),
    unknown: bool | None = False,
) -> str:
    """A query for the carried columns, then one Boolean column per rule.

    A rule whose result is unknown gives `unknown`; None keeps it as NULL.
    """
    query = Query(dialect, table)
    backend = SqlBackend(query, conditions, schema, carry)
    query.stage("shared", "Values that the rules use more than once.")
    formula = "x" if unknown is None else "COALESCE(x, y)"
    results = [query.fill(formula, x=backend.condition(rule), y=unknown) for rule in conditions]
    return query.select([*backend.carried, *zip(names, results, strict=True)])


class SqlBackend:
    """Adds the steps that read the rules' columns to `query`, then translates the rules."""

    def __init__(
        self, query: Query, conditions: Sequence[Condition], schema: Schema, carry: Sequence[str]
    ) -> None:
        self._query, self._dialect = query, query.dialect
        self._phrases: dict[str, set[str]] = defaultdict(set)
        for rule in conditions:
            for node in nodes.walk(rule):
                if isinstance(node, nodes.Similar) and node.measure == "about":
                    raise UnsupportedError(
                        f"the rule {to_text(rule)} needs an embedding model, which SQL cannot "
                        "run; use `contains` or `is like` instead, or score with rulec itself"
                    )
                if isinstance(node, nodes.TextMatch | nodes.Similar):
                    self._phrases[node.subject.name].add(node.phrase.lower())
        self._columns, self.carried = read_inputs(query, conditions, schema, carry)
        self._lowered: dict[str, Sql] = {}
        self._padded: dict[str, Sql] = {}

    def condition(self, node: Condition) -> Sql:
        query = self._query
        match node:
            case nodes.Field():
                return self._value(node)
            case nodes.Compare(comparator, left, right):
                return query.apply(f"x {comparator} y", x=self._known(left), y=self._known(right))
            case nodes.Between(subject, low, high):
                x, y, z = map(self._known, (subject, low, high))
                return query.apply("x BETWEEN y AND z", x=x, y=y, z=z)
            case nodes.OneOf(subject, options):
                return self._one_of(self._known(subject), options)
            case nodes.Missing(subject):
                return query.apply("x IS NULL", x=self._known(subject))
            case nodes.TextMatch(placement, subject, phrase):
                formula = getattr(self._dialect, placement.replace(" ", "_"))
                return query.fill(formula, x=self._lower(subject), y=phrase)
            case nodes.Similar():
                return self._like(node)
            case nodes.Not(operand):
                return query.apply("NOT (x)", x=self.condition(operand))
            case nodes.And(operands) | nodes.Or(operands):
                connective = exp.And if isinstance(node, nodes.And) else exp.Or
                return query.chain(connective, [query.shallow(self.condition(c)) for c in operands])

    def _one_of(self, subject: Sql, options: Sequence[str | float]) -> Sql:
        query = self._query
        if self._dialect is not DUCKDB or not 4 < len(options) <= 32:
            return query.one_of(query.shallow(subject), options)
        # DuckDB would turn a list of five or more into a join, which only long lists repay.
        subject, starts = query.share(subject), range(0, len(options), 4)
        return query.chain(exp.Or, [query.one_of(subject, options[at : at + 4]) for at in starts])

    def _like(self, node: nodes.Similar) -> Sql:
        query, dialect, name = self._query, self._dialect, node.subject.name
        if name not in self._padded:
            spaced = query.fill("' ' || x || ' '", x=self._lower(node.subject))
            self._padded[name] = query.let(spaced, f"padded {name}")
        padded = self._padded[name]
        found = [
            query.fill(dialect.indicator, x=query.fill(dialect.contains, x=padded, y=gram))
            for gram in trigrams(node.phrase)
        ]
        needed = trigrams_needed(node.phrase, cutoff_of(node))
        return query.apply("x >= y", x=query.chain(exp.Add, found), y=needed)

    def _lower(self, column: nodes.Field) -> Sql:
        name = column.name
        if name not in self._lowered:
            lowered = lower_case(self._query, name, self._whole_text(column), self._phrases[name])
            self._lowered[name] = self._query.let(lowered, f"lower {name}")
        return self._lowered[name]

    def _whole_text(self, column: nodes.Field) -> Sql:
        """SQLite's text functions would stop at a NUL character."""
        query, text = self._query, self._value(column)
        if self._dialect is not SQLITE:
            return text
        failure = query.failure(f"remove the NUL characters from {column.name}", text, "TEXT")
        return query.case([(query.fill("INSTR(x, CHAR(0))", x=text), failure)], text)

    def _known(self, node: Value) -> Sql:
        """The value, NULL where it is unknown. Engines sort NaN above every number."""
        value = self._value(node)
        if _may_be_nan(node):
            return self._query.apply(self._dialect.without_nan, x=value)
        return value

    def _value(self, node: Value) -> Sql:
        """The value, NULL or NaN where it is unknown."""
        match node:
            case nodes.Field(name):
                return self._columns[name].copy()
            case nodes.Number(number):
                return self._query.constant(float(number))
            case nodes.Date(day):
                return self._query.constant(day)
            case nodes.Arithmetic():
                return self._arithmetic(node)
            case nodes.Call():
                return self._call(node)

    def _operands(self, node: Value, known: bool = False) -> list[Sql]:
        """At least one is a double, or the engine would work in integers or decimals."""
        children = [child for child in nodes.children(node) if isinstance(child, Value)]
        operands = [self._known(child) if known else self._value(child) for child in children]
        if all(isinstance(child, nodes.Number) for child in children):
            return [self._query.fill("CAST(x AS DOUBLE)", x=operand) for operand in operands]
        return operands

    def _arithmetic(self, node: nodes.Arithmetic) -> Sql:
        query, dialect = self._query, self._dialect
        x, y = self._operands(node, known=node.operator == "^")
        if nodes.kind_of(node.left) == "date":
            return query.apply(dialect.days_between, x=x, y=y)
        if node.operator == "^":
            return query.apply(self._power(node.right), x=x, y=y)
        if node.operator not in ("/", "%"):
            return query.apply(f"x {node.operator} y", x=x, y=y)
        is_safe = isinstance(node.right, nodes.Number) and node.right.value != 0
        divide = "x / y" if is_safe else "x / NULLIF(y, 0)"
        if node.operator == "/":
            # NULLIF is a CASE that repeats its operand.
            return query.apply(divide, x=x, y=y if is_safe else query.share(y))
        x, y = query.share(x), query.share(y)
        whole = query.apply(dialect.floor, x=query.fill(divide, x=x, y=y))
        return query.fill("x - y * z", x=x, y=y, z=whole)

    def _power(self, exponent: Value) -> str:
        """C's `pow`, from which Java's and PostgreSQL's differ at the infinities."""
        infinity = self._dialect.infinity
        match exponent:
            case nodes.Number(y) if y % 1 == 0:
                return "POWER(x, y)" if y >= 0 else "CASE WHEN x <> 0 THEN POWER(x, y) END"
            case nodes.Number(y) if y % 1 > 0:
                is_defined = f"x {'>=' if y > 0 else '>'} 0 OR x = -{infinity}"
                return f"CASE WHEN {is_defined} THEN POWER(ABS(x), y) END"
        return f"""CASE
            WHEN x = 0 AND y < 0 THEN NULL
            WHEN ABS(x) = 1 AND ABS(y) = {infinity} THEN 1.0
            WHEN x >= 0 OR ABS(y) >= 5e15 OR y = FLOOR(y) THEN POWER(x, y)
            WHEN x = -{infinity} THEN POWER(-x, y) END"""

    def _call(self, node: nodes.Call) -> Sql:
        query, dialect = self._query, self._dialect
        if node.function in ("min", "max"):
            return self._extreme(node.function, self._operands(node, known=True))
        match node.function, node.arguments[0]:
            case "length", nodes.Field() as column:
                return query.fill("CAST(LENGTH(x) AS DOUBLE)", x=self._whole_text(column))
        formula = {
            "abs": "ABS(x)",
            "log": "CASE WHEN x > 0 THEN LN(x) END",
            "sqrt": "CASE WHEN x >= 0 THEN SQRT(x) END",
            "round": dialect.round,
        }.get(node.function) or f"CAST({getattr(dialect, node.function)} AS DOUBLE)"
        return query.apply(formula, x=self._operands(node)[0])

    def _extreme(self, function: str, values: list[Sql]) -> Sql:
        query = self._query
        if len(values) > _MOST_ARGUMENTS:
            starts = range(0, len(values), _MOST_ARGUMENTS)
            parts = [self._extreme(function, values[at : at + _MOST_ARGUMENTS]) for at in starts]
            return self._extreme(function, parts)
        if len(values) == 1:
            return values[0]
        operands = {f"x{place}": value for place, value in enumerate(values)}
        extreme = f"{getattr(self._dialect, function)}({', '.join(operands)})"
        nullable = [f"{name} IS NULL" for name, x in operands.items() if not x.is_number]
        # LEAST and GREATEST skip NULL.
        if nullable and self._dialect is not SQLITE:
            extreme = f"CASE WHEN {' OR '.join(nullable)} THEN NULL ELSE {extreme} END"
        return query.apply(extreme, **operands)


def _may_be_nan(node: nodes.Node) -> bool:
    """Only arithmetic on infinities makes NaN. The guards of `^`, min and max keep it out."""
    match node:
        case nodes.Arithmetic(operator, left):
            return operator != "^" and nodes.kind_of(left) != "date"
        case nodes.Call("abs" | "log" | "sqrt" | "round", (argument,)):
            return _may_be_nan(argument)
    return False
