"""Unicode's lower case, as Python and Polars have it, in engines whose LOWER differs."""

from collections.abc import Iterable
from functools import cache

from rulec.compiler.sql.dialects import DUCKDB, SPARK
from rulec.compiler.sql.query import Query
from rulec.compiler.sql.syntax import Sql

_LAST_CASED = 0x1F000


def lower_case(query: Query, name: str, text: Sql, phrases: Iterable[str]) -> Sql:
    """The text in lower case, as far as a search for the phrases can tell."""
    if query.dialect is SPARK:
        return query.fill("LOWER(x)", x=text)
    letters = set("".join(phrases))
    if letters & {"σ", "ς"}:
        # Σ becomes ς or σ by its neighbours, which none of these engines looks at.
        reason = f"put the column {name} in lower case first, because of the capital sigma in"
        has_sigma = query.fill(query.dialect.contains, x=text, y="Σ")
        text = query.case([(has_sigma, query.failure(reason, text, "TEXT"))], text)
    # LOWER knows only ASCII in SQLite and under PostgreSQL's "C" collation. DuckDB's lacks only İ.
    for capital in "İ" if query.dialect is DUCKDB else _capitals():
        if letters.intersection(capital.lower()):
            text = query.apply("REPLACE(x, y, z)", x=text, y=capital, z=capital.lower())
    return query.apply("LOWER(x)", x=text)


@cache
def _capitals() -> str:
    return "".join(c for c in map(chr, range(128, _LAST_CASED)) if c != c.lower())
