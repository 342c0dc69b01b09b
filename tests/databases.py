"""The four SQL engines behind one face. Each starts privately and leaves nothing behind.

The tests use those that RULEC_SQL_ENGINES lists: by default DuckDB and SQLite.
"""

import atexit
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import polars as pl
import pytest

from rulec.compiler.columns import conform
from rulec.compiler.interpreter import interpret
from rulec.compiler.sql import rules_to_sql
from rulec.grammar.nodes import columns_of
from rulec.grammar.parser import parse_rule

ENGINES = os.environ.get("RULEC_SQL_ENGINES", "duckdb,sqlite").split(",")
_cleanup = ExitStack()
atexit.register(_cleanup.close)


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def temporary_folder():
    # A TemporaryDirectory would vanish at exit before the server in it has stopped.
    folder = tempfile.mkdtemp(prefix="rulec-")
    _cleanup.callback(shutil.rmtree, folder)
    return Path(folder)


def parsed(rules, schema):
    return [parse_rule(rule, schema) if isinstance(rule, str) else rule for rule in rules]


class Database:
    def execute(self, sql):
        """The column names and the rows."""
        cursor = self.connection.execute(sql)
        if cursor.description is None:
            return [], []
        return [column[0] for column in cursor.description], cursor.fetchall()

    def run(self, frame, sql):
        """The rows of a query on the table `t` that carries `row`, in order and without it."""
        self.load(frame.with_columns(row=pl.int_range(pl.len())))
        return [tuple(row[1:]) for row in sorted(self.execute(sql)[1], key=lambda row: row[0])]

    def query(self, rules, schema, table="t", carry=("row",)):
        """SQL for rules given as trees or as text, which keeps unknown as NULL."""
        names = [f"r{place}" for place in range(len(rules))]
        options = {"dialect": self.dialect, "table": table, "carry": carry, "unknown": None}
        return rules_to_sql(parsed(rules, schema), names, schema, **options)

    def truth(self, rules, schema, frame):
        return self.run(frame, self.query(rules, schema))

    def check(self, rules, schema, frame):
        """Asserts that the engine agrees with the reference interpreter."""
        rules = parsed(rules, schema)
        rows = conform(frame, schema.select(columns_of(*rules))).rows(named=True)
        evaluators = [interpret(rule) for rule in rules]
        expected = [tuple(evaluate(row) for evaluate in evaluators) for row in rows]
        for row, got, wanted in zip(rows, self.truth(rules, schema, frame), expected, strict=True):
            assert got == wanted, f"{self.dialect} gives {got}, not {wanted}, on {row}"


class DuckDB(Database):
    dialect = "duckdb"

    def __init__(self):
        import duckdb

        self.connection, self.errors = duckdb.connect(config={"threads": 1}), duckdb.Error
        self.version = duckdb.__version__

    def load(self, frame, table="t"):
        self.connection.register("frame", frame.to_arrow())
        self.connection.execute(f"CREATE OR REPLACE TABLE {quoted(table)} AS FROM frame")


class SQLite(Database):
    dialect, errors, version = "sqlite", sqlite3.Error, sqlite3.sqlite_version

    def __init__(self):
        self.connection = sqlite3.connect(":memory:")

    def load(self, frame, table="t"):
        """SQLite has no dates, decimals or 32-bit floats, so each goes in as it would print."""
        frame = frame.with_columns(
            (pl.selectors.temporal()).cast(pl.String),
            pl.selectors.by_dtype(pl.Float32, pl.Decimal, pl.UInt64).cast(pl.String).cast(float),
        )
        self.execute(f"DROP TABLE IF EXISTS {quoted(table)}")
        self.execute(f"CREATE TABLE {quoted(table)} ({', '.join(map(quoted, frame.columns))})")
        slots = ", ".join("?" * frame.width)
        self.connection.executemany(f"INSERT INTO {quoted(table)} VALUES ({slots})", frame.rows())


class Postgres(Database):
    dialect = "postgres"

    def __init__(self):
        import psycopg

        programs = self._programs()
        folder = temporary_folder()
        # The server refuses to run as root.
        user = "nobody" if os.geteuid() == 0 else None
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            command = [programs / program, "-D", folder / "data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        call("initdb", "-U", "rulec", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        options = f"-k {folder} -c listen_addresses='' -c fsync=off -c jit=off"
        options += " -c max_parallel_workers_per_gather=0"
        call("pg_ctl", "start", "-w", "-l", folder / "log", "-o", options)
        _cleanup.callback(call, "pg_ctl", "stop", "-m", "immediate")
        self.connection = _cleanup.enter_context(
            psycopg.connect(host=str(folder), user="rulec", dbname="postgres", autocommit=True)
        )
        self.errors = psycopg.Error
        self.version = self.execute("SHOW server_version")[1][0][0].split()[0]

    @staticmethod
    def _programs():
        """Debian keeps the server's programs off the PATH."""
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)
        found = shutil.which("initdb") or next(iter(debian), None)
        if found is None:
            raise FileNotFoundError("PostgreSQL is not installed; run: apt-get install postgresql")
        return Path(found).resolve().parent

    @staticmethod
    def _type(dtype):
        if dtype.is_integer():
            return {pl.Int16: "smallint", pl.Int32: "int", pl.UInt64: "numeric"}.get(
                dtype, "bigint"
            )
        return {
            pl.Float64: "float8",
            pl.Float32: "real",
            pl.Decimal: "numeric",
            pl.Boolean: "boolean",
            pl.Date: "date",
            pl.Datetime: "timestamp",
        }.get(dtype.base_type(), "text")

    def load(self, frame, table="t"):
        columns = (f"{quoted(name)} {self._type(dtype)}" for name, dtype in frame.schema.items())
        self.execute(f"DROP TABLE IF EXISTS {quoted(table)}")
        self.execute(f"CREATE TABLE {quoted(table)} ({', '.join(columns)})")
        with self.connection.cursor().copy(f"COPY {quoted(table)} FROM STDIN (FORMAT csv)") as copy:
            copy.write(frame.write_csv(include_header=False, quote_style="non_numeric"))


class Spark(Database):
    dialect = "spark"
    # Short queries do not repay Java's optimising compiler.
    java_options = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m"

    def __init__(self):
        from pyspark.errors import PySparkException
        from pyspark.sql import SparkSession

        self.folder, self.errors, self._loads = temporary_folder(), PySparkException, 0
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        self.session = (
            SparkSession.builder.master("local[1]")
            .config("spark.driver.extraJavaOptions", self.java_options)
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.ui.enabled", False)
            .config("spark.ui.showConsoleProgress", False)
            .config("spark.log.level", "OFF")
            .config("spark.sql.warehouse.dir", str(self.folder / "warehouse"))
            .getOrCreate()
        )
        _cleanup.callback(self.session.stop)
        self.version = self.session.version

    def load(self, frame, table="t"):
        self._loads += 1
        path = self.folder / f"{self._loads}.parquet"
        timestamps = pl.selectors.datetime().dt.cast_time_unit("us")
        frame.with_columns(timestamps).write_parquet(path)
        name = "`" + table.replace("`", "``") + "`"
        self.session.read.parquet(str(path)).createOrReplaceTempView(name)

    def execute(self, sql):
        result = self.session.sql(sql)
        return result.columns, [tuple(row) for row in result.collect()]


DATABASES = {kind.dialect: kind for kind in (DuckDB, SQLite, Postgres, Spark)}


@cache
def start(dialect):
    return DATABASES[dialect]()


@pytest.fixture(scope="session", params=ENGINES)
def database(request):
    return start(request.param)
