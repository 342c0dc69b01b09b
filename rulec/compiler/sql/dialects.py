"""Where the engines differ. Each formula is SQL in the engine's dialect over operands x and y."""

from dataclasses import dataclass

from rulec.errors import UnsupportedError


@dataclass(frozen=True, kw_only=True)
class Dialect:
    name: str
    title: str
    max_columns: int | None = None
    max_name_bytes: int | None = None
    names_ignore_case: bool = True
    fence: str = ""
    """Ends a step. Without it the planner copies each expression into all its uses."""

    # Every branch of a storage test must compile for every storage type.
    stored_as_number: str
    """True for the types that a cast turns into the nearest double."""
    stored_as_fraction: str
    """True for floats and decimals."""
    printed_freely: str | None
    """True for 32-bit floats and timestamps, whose longer values each engine prints its own way."""
    stored_as_date: str | None
    stored_as_boolean: str | None
    stored_as_float32: str | None
    prints_shortest: str = "TRUE"
    """True for the 32-bit floats that the engine prints as their shortest decimal."""
    scientific: str = ""
    """x as text, with `{places}` or `{nines}` digits after the point."""
    casts_fail: bool = True
    """Whether the two formulas below always stop the query on bad text, or may give NULL."""
    parse_number: str = "CAST(x AS DOUBLE)"
    parse_date: str = "CAST(x AS DATE)"
    fail: str
    """Stops the query with the message x, in a place that needs a value of `{type}`."""

    infinity: str = "CAST('Infinity' AS DOUBLE)"
    without_nan: str = "NULLIF(x, CAST('NaN' AS DOUBLE))"
    min: str = "LEAST"
    max: str = "GREATEST"
    floor: str = "FLOOR(x)"
    round: str = "ROUND(x)"
    days_between: str = "CAST(x - y AS DOUBLE)"
    year: str = "EXTRACT(YEAR FROM x)"
    month: str = "EXTRACT(MONTH FROM x)"
    day: str = "EXTRACT(DAY FROM x)"
    weekday: str = "EXTRACT(ISODOW FROM x)"
    indicator: str = "CAST(x AS DOUBLE)"
    """A truth value as 1 or 0."""

    bytewise: str
    """Text that compares by its bytes, whatever the column's collation."""
    contains: str = "CONTAINS(x, y)"
    starts_with: str = "STARTS_WITH(x, y)"
    ends_with: str = "ENDS_WITH(x, y)"


# These engines' own ROUND takes 2.5 to 2, or 0.49999999999999994 to 1.
_ROUND = "TRUNC(x) + CASE WHEN ABS(x - TRUNC(x)) >= 0.5 THEN SIGN(x) ELSE 0 END"

DUCKDB = Dialect(
    name="duckdb",
    title="DuckDB",
    stored_as_number="TYPEOF(x) IN ('DOUBLE', 'BIGINT', 'INTEGER', 'SMALLINT', 'TINYINT', 'BOOLEAN')",  # noqa: E501
    stored_as_fraction="REGEXP_MATCHES(TYPEOF(x), '^(DOUBLE|FLOAT|DECIMAL)')",
    printed_freely="REGEXP_MATCHES(TYPEOF(x), '^(FLOAT|TIMESTAMP)')",
    stored_as_date="REGEXP_MATCHES(TYPEOF(x), '^(DATE|TIMESTAMP)')",
    stored_as_boolean="TYPEOF(x) = 'BOOLEAN'",
    stored_as_float32="TYPEOF(x) = 'FLOAT'",
    prints_shortest="LENGTH(CAST(x AS TEXT)) <= 7",
    scientific="PRINTF('%.{places}e', CAST(x AS DOUBLE))",
    fail="ERROR(x)",
    bytewise="x COLLATE C",
)

SQLITE = Dialect(
    name="sqlite",
    title="SQLite",
    max_columns=2000,
    fence="LIMIT -1 OFFSET 0",
    stored_as_number="TYPEOF(x) IN ('real', 'integer')",
    stored_as_fraction="TYPEOF(x) = 'real'",
    printed_freely=None,
    stored_as_date=None,
    stored_as_boolean=None,
    stored_as_float32=None,
    casts_fail=False,
    # A cast reads any text as some number, and can be off by one bit. Dividing is exact.
    parse_number="""CASE
        WHEN CAST(x AS REAL) <> x THEN CASE LOWER(x)
            WHEN 'inf' THEN 9e999 WHEN '-inf' THEN -9e999 END
        WHEN x LIKE '%.%' AND x NOT GLOB '*[^0-9.-]*' AND LENGTH(x) <= 16
            THEN REPLACE(x, '.', '') / POWER(10, LENGTH(x) - INSTR(x, '.'))
        ELSE CAST(x AS REAL) END""",
    parse_date="CASE WHEN DATE(x, '+0 days') = x THEN x END",
    # Only triggers may RAISE, but a bad JSON path is an error that quotes the path.
    fail="JSON_EXTRACT('[]', x)",
    infinity="9e999",
    without_nan="x",
    min="MIN",
    max="MAX",
    round=_ROUND,
    days_between="JULIANDAY(x) - JULIANDAY(y)",
    year="SUBSTR(x, 1, 4)",
    month="SUBSTR(x, 6, 2)",
    day="SUBSTR(x, 9, 2)",
    weekday="(STRFTIME('%w', x) + 6) % 7 + 1",
    bytewise="x COLLATE BINARY",
    contains="INSTR(x, y) > 0",
    starts_with="SUBSTR(x, 1, LENGTH(y)) = y",
    ends_with="SUBSTR(x, -LENGTH(y), LENGTH(y)) = y",
)

POSTGRES = Dialect(
    name="postgres",
    title="PostgreSQL",
    max_columns=1664,
    max_name_bytes=63,
    names_ignore_case=False,
    fence="OFFSET 0",
    stored_as_number="PG_TYPEOF(x) IN ('float8', 'int8', 'int4', 'int2', 'numeric')",
    stored_as_fraction="PG_TYPEOF(x) IN ('float8', 'float4', 'numeric')",
    printed_freely="PG_TYPEOF(x) IN ('float4', 'timestamp', 'timestamptz')",
    stored_as_date="PG_TYPEOF(x) IN ('date', 'timestamp', 'timestamptz')",
    stored_as_boolean="PG_TYPEOF(x) = CAST('bool' AS REGTYPE)",
    stored_as_float32="PG_TYPEOF(x) = CAST('float4' AS REGTYPE)",
    # A client that sets extra_float_digits to 0 gets too few digits.
    prints_shortest="""NOT ABS(CAST(x AS REAL)) BETWEEN 1e7 AND 1e19
        AND CAST(CAST(x AS TEXT) AS REAL) = CAST(x AS REAL)""",
    scientific="TO_CHAR(CAST(x AS REAL), '9.{nines}EEEE')",
    # Plain SQL cannot raise, but a failed cast is an error that quotes the text.
    fail="CAST(CAST(CAST(x AS INT) AS TEXT) AS {type})",
    round=_ROUND,
    indicator="CAST(CAST(x AS INT) AS DOUBLE)",
    bytewise='x COLLATE "C"',
    contains="STRPOS(x, y) > 0",
    ends_with="RIGHT(x, LENGTH(y)) = y",
)

SPARK = Dialect(
    name="spark",
    title="Spark",
    stored_as_number="TYPEOF(x) IN ('double', 'bigint', 'int', 'smallint', 'tinyint', 'boolean')",
    stored_as_fraction="TYPEOF(x) RLIKE '^(double|float|decimal)'",
    printed_freely="TYPEOF(x) IN ('float', 'timestamp', 'timestamp_ntz')",
    stored_as_date="TYPEOF(x) IN ('date', 'timestamp', 'timestamp_ntz')",
    stored_as_boolean="TYPEOF(x) = 'boolean'",
    stored_as_float32="TYPEOF(x) = 'float'",
    prints_shortest="x IS NULL OR ABS(CAST(x AS DOUBLE)) BETWEEN 1e-7 AND 1e7",
    scientific="FORMAT_STRING('%.{places}e', CAST(x AS DOUBLE))",
    # A plain cast fails or not as spark.sql.ansi.enabled says.
    casts_fail=False,
    parse_number="TRY_CAST(x AS DOUBLE)",
    parse_date="TRY_CAST(x AS DATE)",
    fail="RAISE_ERROR(x)",
    without_nan="NANVL(x, NULL)",
    # FLOOR gives a 64-bit integer, and doubles from 2^52 up are whole already.
    floor="CASE WHEN ABS(x) < 5e15 THEN FLOOR(x) ELSE x END",
    days_between="CAST(DATEDIFF(x, y) AS DOUBLE)",
    weekday="WEEKDAY(x) + 1",
    bytewise="x COLLATE UTF8_BINARY",
    starts_with="STARTSWITH(x, y)",
    ends_with="ENDSWITH(x, y)",
)

DIALECTS = {dialect.name: dialect for dialect in (DUCKDB, SQLITE, POSTGRES, SPARK)}


def find_dialect(name: str) -> Dialect:
    if name not in DIALECTS:
        raise UnsupportedError(f"no SQL dialect {name!r}; choose one of {', '.join(DIALECTS)}")
    return DIALECTS[name]
