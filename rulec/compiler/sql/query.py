"""A query as a chain of steps. A value is named once and used by name, so size stays linear."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlglot import ErrorLevel, exp

from rulec.compiler.sql.dialects import POSTGRES, find_dialect
from rulec.compiler.sql.syntax import Constant, Sql, Syntax
from rulec.errors import DataError, UnsupportedError

# SQLite's parser holds 100 symbols, and an open bracket or CASE takes several.
_DEEPEST = 48
_LINE = 100


@dataclass
class _Step:
    name: str
    remark: str
    values: dict[str, Sql] = field(default_factory=dict)


class Query(Syntax):
    """Call `stage`, then `let` for its values, and at the end `select`."""

    def __init__(self, dialect: str, table: str) -> None:
        super().__init__(find_dialect(dialect))
        self._table = self.table(table)
        self._steps: list[_Step] = []
        self._stage_start = 0
        self._step_of: dict[str, int] = {}
        # SQLite renames a step's column that is called true or false, even in quotes.
        self._taken = {"true", "false", *(part.name.casefold() for part in self._table)}
        self._repeats: Counter[str] = Counter()
        self._source = self._unused("src")

    def stage(self, name: str, remark: str) -> None:
        """Later values come after all earlier ones, in as many steps as they need."""
        self._stage_start = len(self._steps)
        self._steps.append(_Step(name, remark))

    def stored(self, name: str) -> Sql:
        """A column of the table. Unqualified, SQLite would read an absent one as a string."""
        return exp.Column(this=self.name(name), table=exp.to_identifier(self._source))

    def let(self, value: Sql, name: str = "value") -> Sql:
        """Computes the value once a row, and gives the column that holds it."""
        operands = (column.name for column in value.find_all(exp.Column) if not column.table)
        step = max([self._stage_start, *(self._step_of[operand] + 1 for operand in operands)])
        if step == len(self._steps):
            self._steps.append(_Step(self._steps[-1].name, ""))
        # The cut leaves room for a counter within PostgreSQL's 63 bytes.
        short = name.encode()[:50].decode(errors="ignore")
        name = self._unused(short if self.can_name(short) else "value")
        self._steps[step].values[name], self._step_of[name] = value, step
        return exp.Column(this=self.name(name))

    def apply(self, formula: str, **operands: Sql | Constant) -> Sql:
        """Like `fill`, but first names any operand that is used twice or is nested deeply."""
        for name, operand in operands.items():
            if isinstance(operand, Sql):
                is_shared = self.uses(formula, name) > 1
                operands[name] = self.share(operand) if is_shared else self.shallow(operand)
        return self.fill(formula, **operands)

    def share(self, value: Sql) -> Sql:
        is_cheap = isinstance(value, exp.Column) or not value.find(exp.Column, exp.Case)
        return value if is_cheap and _depth(value) < _DEEPEST / 4 else self.let(value)

    def shallow(self, value: Sql) -> Sql:
        return self.let(value) if _depth(value) > _DEEPEST else value

    def select(self, outputs: Sequence[tuple[str, Sql]]) -> str:
        """The text of the query, without the values that no output needs."""
        counts = Counter(name for name, _ in outputs)
        if repeated := [name for name, count in counts.items() if count > 1]:
            raise DataError(f"the query would return two columns named {repeated[0]!r}")
        if not outputs:
            raise DataError("the query would return no column; give a rule, or a column to carry")
        final = [
            exp.Alias(this=value, alias=self.name(self._output_name(name, place)))
            for place, (name, value) in enumerate(outputs, 1)
        ]
        selects: list[tuple[_Step, list[Sql]]] = []
        needed = _operands(final)
        for step in reversed(self._steps):
            items: list[Sql] = [
                exp.Alias(this=value, alias=self.name(name))
                for name, value in step.values.items()
                if name in needed
            ]
            if items:
                passed = sorted(needed - step.values.keys(), key=_natural_order)
                items = [*(exp.Column(this=self.name(name)) for name in passed), *items]
                selects.insert(0, (step, items))
                needed = _operands(items)
        return self._lay_out(selects, final)

    def _lay_out(self, selects: Sequence[tuple[_Step, list[Sql]]], final: Sequence[Sql]) -> str:
        table = ".".join(map(self._text, self._table))
        if self.dialect is POSTGRES:
            # It would evaluate every branch of a CASE on a view's constant column, and fail.
            table = f"(SELECT * FROM {table} {self.dialect.fence})"
        source = f"{table} AS {self._source}"
        blocks = []
        for step, items in selects:
            name = self._unused(step.name)
            lines = [f"-- {line}" for line in textwrap.wrap(step.remark, _LINE - 5)]
            lines += [*self._select(items), f"FROM {source} {self.dialect.fence}".rstrip()]
            blocks.append(f"{name} AS (\n" + "".join(f"  {line}\n" for line in lines) + ")")
            source = name
        head = [f"WITH {', '.join(blocks)}"] if blocks else []
        return "\n".join([*head, *self._select(final), f"FROM {source}"])

    def _select(self, items: Sequence[Sql]) -> list[str]:
        """One value a line; columns that are only passed on share lines."""
        if (limit := self.dialect.max_columns) and len(items) > limit:
            raise UnsupportedError(
                f"the query needs {len(items):,} columns at once, and {self.dialect.title} allows "
                f"{limit:,}; use fewer rules or members, or the duckdb or spark dialect"
            )
        lines, has_room = ["SELECT"], False
        for item in items:
            text, is_passed = self._text(item) + ",", isinstance(item, exp.Column)
            if has_room and is_passed and len(lines[-1]) + len(text) < _LINE:
                lines[-1] += " " + text
            elif isinstance(item, exp.Alias) and len(text) > _LINE:
                *body, last = self._break(item.this)
                lines += [f"  {line}" for line in body]
                lines.append(f"  {last} AS {self._text(item.args['alias'])},")
            else:
                lines.append("  " + text)
            has_room = is_passed
        lines[-1] = lines[-1].removesuffix(",")
        return lines

    def _break(self, value: Sql) -> list[str]:
        """A long sum with one term a line, or a CASE with one arm a line."""
        match value:
            case exp.Add() | exp.Sub():
                first, *rest = self._break(value.expression)
                sign = "+" if isinstance(value, exp.Add) else "-"
                return [*self._break(value.this), f"  {sign} {first}", *rest]
            case exp.Paren(this=exp.Add() | exp.Sub()):
                lines = self._break(value.this)
                lines[0] = "(" + lines[0]
                return [*lines[:-1], lines[-1] + ")"]
            case exp.Nullif(this=exp.Case()) | exp.Nanvl(this=exp.Case()):
                first, *arms, last = self._break(value.this)
                return [
                    f"{value.sql_name()}({first}",
                    *arms,
                    f"{last}, {self._text(value.expression)})",
                ]
            case exp.Case(this=None):
                arms = [
                    f"  WHEN {self._text(arm.this)} THEN {self._text(arm.args['true'])}"
                    for arm in value.args["ifs"]
                ]
                default = value.args.get("default")
                return [
                    "CASE",
                    *arms,
                    *([f"  ELSE {self._text(default)}"] if default else []),
                    "END",
                ]
        return [self._text(value)]

    def _text(self, value: Sql) -> str:
        return value.sql(self.dialect.name, unsupported_level=ErrorLevel.RAISE)

    def _unused(self, name: str) -> str:
        candidate = name
        while (key := candidate.casefold()) in self._taken:
            self._repeats[name] += 1
            candidate = f"{name}_{self._repeats[name] + 1}"
        self._taken.add(key)
        return candidate

    def _output_name(self, name: str, place: int) -> str:
        """PostgreSQL would cut a long name without a trace, and could make two alike."""
        limit = self.dialect.max_name_bytes
        if limit is None or len(name.encode()) <= limit:
            return name
        ending = f"... #{place}"
        return name.encode()[: limit - len(ending)].decode(errors="ignore") + ending


def _operands(items: Sequence[Sql]) -> set[str]:
    return {col.name for item in items for col in item.find_all(exp.Column) if not col.table}


def _natural_order(name: str) -> tuple[str, int, str]:
    return name.rstrip("0123456789"), len(name), name


def _depth(value: Sql) -> int:
    """Roughly what a parser must hold: a chain such as `a + b + c` costs little."""
    chained = value.this if isinstance(value, exp.Binary) else None
    parts = value.iter_expressions()
    return max((_depth(part) + (1 if part is chained else 3) for part in parts), default=0)
