"""`rulec.compiler.columns` in SQL: from any storage type to the values that the language sees.

The storage types are not known here, so each column is read by a CASE on its type.
"""

import datetime
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import polars as pl

from rulec.compiler.columns import conform_series, missing_numbers, require_present
from rulec.compiler.sql.dialects import POSTGRES, SQLITE
from rulec.compiler.sql.query import Query
from rulec.compiler.sql.syntax import Constant, Sql
from rulec.errors import UnsupportedError
from rulec.grammar import nodes
from rulec.grammar.schema import FALSE_WORDS, TRUE_WORDS, Column, Schema

Arms = list[tuple[Sql | Constant, Sql | Constant]]


def read_inputs(
    query: Query, conditions: Sequence[nodes.Condition], schema: Schema, carry: Sequence[str]
) -> tuple[dict[str, Sql], list[tuple[str, Sql]]]:
    """The columns that the rules read, by name, and the carried ones as they are stored."""
    names, carry = nodes.columns_of(*conditions), [carry] if isinstance(carry, str) else carry
    require_present(names, schema.by_name)
    _require_distinct(query, [*names, *carry], [*schema.by_name, *carry])
    query.stage(
        "inputs",
        "Reads each column alike whatever its storage type. NaN and missing codes become NULL, "
        "and a 32-bit float its shortest decimal. A value that cannot be read stops the query.",
    )
    tested = _tested_categories(conditions)
    columns = {}
    for column in schema.select(names).columns:
        reader = _Reader(query, column)
        if column.holds_strings:
            value = reader.string(tested[column.name])
        else:
            readers = {"number": reader.number, "date": reader.date, "boolean": reader.boolean}
            value = readers[column.kind]()
        columns[column.name] = query.let(value, column.name)
    return columns, [(name, query.let(query.stored(name), name)) for name in carry]


def _require_distinct(query: Query, used: Sequence[str], known: Sequence[str]) -> None:
    dialect = query.dialect

    def key(name: str) -> bytes:
        return (name.lower() if dialect.names_ignore_case else name).encode()[
            : dialect.max_name_bytes
        ]

    alike: dict[bytes, set[str]] = defaultdict(set)
    for name in known:
        alike[key(name)].add(name)
    for name in used:
        if others := alike[key(name)] - {name}:
            raise UnsupportedError(
                f"{dialect.title} cannot tell the columns {name!r} and {min(others)!r} apart; "
                "rename one and compile again"
            )


def _tested_categories(conditions: Sequence[nodes.Condition]) -> dict[str, set[object] | None]:
    """The values that each column is compared with, or None where its whole text matters."""
    tested: dict[str, set[object]] = defaultdict(set)
    open_ended = set()
    for node in (node for condition in conditions for node in nodes.walk(condition)):
        for child in nodes.children(node):
            if isinstance(child, nodes.Field):
                tested[child.name].update(node.options if isinstance(node, nodes.OneOf) else ())
                if not isinstance(node, nodes.OneOf | nodes.Missing):
                    open_ended.add(child.name)
    return {name: None if name in open_ended else values for name, values in tested.items()}


class _Reader:
    def __init__(self, query: Query, column: Column) -> None:
        self._query, self._dialect, self._column = query, query.dialect, column
        self._stored = query.stored(column.name)

    def number(self) -> Sql:
        query, dialect = self._query, self._dialect
        arms: Arms = [(self._on(dialect.stored_as_number), self._on("CAST(x AS DOUBLE)"))]
        if dialect.stored_as_float32:
            arms.append((self._on(dialect.stored_as_float32), self._on(self._shortest())))
        text = query.fill("TRIM(x)", x=self._text_without_codes())
        parsed = query.fill(dialect.parse_number, x=text)
        arms.append((query.one_of(query.fill("LOWER(x)", x=text), ["", "nan"]), None))
        if not dialect.casts_fail:
            parsed = self._or_fail(parsed, text, "DOUBLE")
        number = query.fill(dialect.without_nan, x=query.case(arms, parsed))
        return self._unless_among(number, missing_numbers(self._column))

    def date(self) -> Sql:
        query, dialect = self._query, self._dialect
        arms: Arms = []
        if dialect.stored_as_date:
            day = self._on("CAST(x AS DATE)")
            if codes := _dates_among(self._column.missing):
                day = query.case([(query.one_of(day, codes), None)], day)
            arms.append((self._on(dialect.stored_as_date), day))
        text = query.fill("NULLIF(TRIM(x), '')", x=self._text_without_codes())
        # Engines guess at other layouts, each in its own way.
        is_iso = "x || ' ' LIKE '____-__-__ %' OR x LIKE '____-__-__T%'"
        day = query.fill(dialect.parse_date, x=query.fill("SUBSTR(x, 1, 10)", x=text))
        day = query.case([(query.fill(is_iso, x=text), day)])
        return query.case(arms, self._or_fail(day, text, "DATE"))

    def boolean(self) -> Sql:
        query, dialect, codes = self._query, self._dialect, self._column.missing
        text, arms = self._on("CAST(x AS TEXT)"), Arms()
        # A shortcut past the text. PostgreSQL would refuse its cast for other storage types.
        if dialect.stored_as_boolean and dialect is not POSTGRES and not codes:
            is_boolean = self._on(dialect.stored_as_boolean)
            text = query.case([(is_boolean, None)], text)
            flag = self._let(query.case([(is_boolean, self._on("CAST(x AS BOOLEAN)"))]), "flag")
            arms.append((query.fill("x IS NOT NULL", x=flag), flag))
        text = self._unless_among(self._spelled(text), codes)
        word = self._let(query.fill("LOWER(TRIM(x))", x=text), "word")
        arms += [(query.one_of(word, TRUE_WORDS), True), (query.one_of(word, FALSE_WORDS), False)]
        arms.append((query.fill("x <> ''", x=word), self._failure(word, "BOOLEAN")))
        return query.case(arms)

    def string(self, tested: set[object] | None) -> Sql:
        query, column = self._query, self._column
        text = self._on("CAST(x AS TEXT)")
        truths = self._respellings(pl.Series([True, False]), tested)
        if truths and self._dialect.stored_as_boolean:
            is_boolean = self._on(self._dialect.stored_as_boolean)
            text = query.case([(is_boolean, self._respell(text, truths))], text)
        text = self._spelled(text)
        spellings = self._respellings(pl.Series(column.code_spellings, dtype=pl.String), tested)
        if spellings := spellings | dict.fromkeys(column.missing):
            return self._respell(self._let(text, "code"), spellings)
        return text

    def _respellings(self, stored: pl.Series, tested: set[object] | None) -> dict[str, str | None]:
        """The spellings that the reference changes, if a rule could notice."""
        pairs = zip(stored.cast(pl.String), conform_series(stored, self._column), strict=True)
        return {
            old: new
            for old, new in pairs
            if old != new and new is not None and (tested is None or {old, new} & tested)
        }

    def _respell(self, text: Sql, spellings: dict[str, str | None]) -> Sql:
        respelled = self._query.case(list(spellings.items()), text)
        respelled.set("this", text.copy())
        return respelled

    def _spelled(self, text: Sql) -> Sql:
        """The text, with a stored 1.0 as `1`. Engines agree on no text that has an exponent."""
        query, dialect = self._query, self._dialect
        reason = f"cast the column {self._column.name} to text; it holds"
        arms: Arms = []
        if dialect.printed_freely:
            is_unclear = self._on(f"{dialect.printed_freely} AND LENGTH(y) > 9", y=text)
            arms.append((is_unclear, query.failure(reason, text, "DOUBLE")))
        parsed = self._stored if dialect is SQLITE else query.fill(dialect.parse_number, x=text)
        arms.append((self._on(dialect.stored_as_fraction), parsed))
        number = self._let(query.case(arms), "number")
        text = self._let(query.fill(dialect.bytewise, x=text), "text")
        plain = "ABS(x) BETWEEN 1e-3 AND 1e7 AND CAST(CAST(x AS TEXT) AS DOUBLE) = x"
        spelled = f"""CASE
            WHEN x IS NULL THEN y
            WHEN LOWER(y) IN ('nan', '-nan') THEN NULL
            WHEN x = FLOOR(x) AND ABS(x) < 1e15 THEN CAST(CAST(x AS BIGINT) AS TEXT)
            WHEN {plain} THEN CAST(x AS TEXT)
            ELSE z END"""
        return query.fill(spelled, x=number, y=text, z=query.failure(reason, text, "TEXT"))

    def _shortest(self) -> str:
        """Where the engine prints too many digits, finds the fewest that give the float back."""
        *short, longest = (
            self._dialect.scientific.format(places=n, nines="9" * n) for n in (5, 6, 7, 8)
        )
        arms = " ".join(f"WHEN CAST({s} AS REAL) = CAST(x AS REAL) THEN {s}" for s in short)
        printed = f"WHEN {self._dialect.prints_shortest} THEN CAST(x AS TEXT)"
        return f"CAST(CASE {printed} {arms} ELSE {longest} END AS DOUBLE)"

    def _text_without_codes(self) -> Sql:
        text = self._on("CAST(x AS TEXT)")
        if not self._column.missing:
            return text
        exact = self._query.fill(self._dialect.bytewise, x=text)
        return self._query.case([(self._query.one_of(exact, self._column.missing), None)], text)

    def _unless_among(self, value: Sql, codes: Sequence[Constant]) -> Sql:
        if not codes:
            return value
        value = self._let(value, "code")
        return self._query.case([(self._query.one_of(value, codes), None)], value)

    def _or_fail(self, parsed: Sql, text: Sql, sql_type: str) -> Sql:
        return self._query.fill("COALESCE(x, y)", x=parsed, y=self._failure(text, sql_type))

    def _failure(self, text: Sql, sql_type: str) -> Sql:
        reason = f"the {self._column.kind} column {self._column.name} holds"
        return self._query.failure(reason, text, sql_type)

    def _let(self, value: Sql, role: str) -> Sql:
        return self._query.let(value, f"{self._column.name} as {role}")

    def _on(self, formula: str, **others: Sql) -> Sql:
        return self._query.fill(formula, x=self._stored, **others)


def _dates_among(codes: Sequence[str]) -> list[datetime.date]:
    days = []
    for code in codes:
        with suppress(ValueError):
            days.append(datetime.date.fromisoformat(code))
    return [day for day in days if day.isoformat() in codes]
