"""The schema of a fit: what the user stated, completed by what the rows show."""

from collections.abc import Iterable, Sequence

import polars as pl

from rulec.compiler.columns import conform_series
from rulec.ensemble.settings import Settings
from rulec.errors import DataError
from rulec.frames import column_of
from rulec.grammar import nodes
from rulec.grammar.inference import infer_schema, looks_like_identifier
from rulec.grammar.schema import Column, Schema
from rulec.grammar.spelling import Vocabulary

_FEW_ROWS = 8


def settle_schema(
    settings: Settings, parts: list[pl.DataFrame], target: str | None
) -> tuple[Schema, tuple[str, ...]]:
    """A given schema settles its own columns, identifiers too; the rest are inferred.

    Returns the schema and the columns that it leaves out as identifiers.
    """
    everything = _stack(parts)
    stated = _stated_columns(settings.schema, everything.columns)
    names = Vocabulary(everything.columns)
    descriptions = {
        name: text
        for key, text in (settings.descriptions or {}).items()
        for name in names.lookup(str(key))
    }
    inferred = infer_schema(everything, descriptions)
    exclude = {inferred.resolve(name, "to exclude") for name in _names(settings.exclude)}
    exclude |= {target} if target is not None else set()
    include = {inferred.resolve(name, "to include") for name in _names(settings.include)}
    columns, identifiers = [], []
    for guess in inferred.columns:
        name = guess.name
        column = _completed(stated[name], column_of(everything, name)) if name in stated else guess
        is_settled = name in stated or name in include or name in exclude or column.excluded
        if not is_settled and looks_like_identifier(everything[name]):
            identifiers.append(name)
        if column.excluded or name in exclude or name in identifiers:
            column = Column(name=name, kind=column.kind, excluded=True)
        elif name in descriptions:
            column = column.changed(description=descriptions[name])
        columns.append(column)
    schema = Schema(columns=tuple(columns))
    if not schema.usable:
        raise DataError("every column is excluded or looks like an identifier; include one")
    return schema, tuple(identifiers)


def one_row_values(values: pl.Series) -> set[str]:
    """The values that each belong to a single row, if most do, as people's names would."""
    present = values.drop_nulls()
    if len(present) < _FEW_ROWS or present.n_unique() <= len(present) / 2:
        return set()
    return set(present.filter(present.is_unique()))


def without_row_values(
    schema: Schema, pool: pl.DataFrame, rules: Iterable[nodes.Condition]
) -> Schema:
    """The schema to save, less the categories that would give away a row and that no rule names."""
    tests = (node for rule in rules for node in nodes.walk(rule))
    named = {option for test in tests if isinstance(test, nodes.OneOf) for option in test.options}
    columns = []
    for column in schema.columns:
        if column.categories and (private := one_row_values(column_of(pool, column.name)) - named):
            column = column.changed(categories=[c for c in column.categories if c not in private])
        columns.append(column)
    return Schema(columns=tuple(columns))


def _stack(parts: list[pl.DataFrame]) -> pl.DataFrame:
    """All rows in one frame, from which to infer the schema."""
    types = [part.schema for part in parts]
    if clashes := {name for name, dtype in types[-1].items() if dtype != types[0][name]}:
        parts = [
            pl.DataFrame(
                {
                    n: _loosened(column_of(part, n)) if n in clashes else part[n]
                    for n in part.columns
                }
            )
            for part in parts
        ]
    try:
        return pl.concat(parts, how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        raise DataError(f"the labelled and unlabelled rows disagree on a type: {error}") from None


def _loosened(values: pl.Series) -> pl.Series:
    """For a column stored in two ways: numbers if its strings all are, else plain strings."""
    if values.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return values
    strings = values.cast(pl.String)
    numbers = strings.cast(pl.Float64, strict=False)
    is_numeric = values.dtype == pl.String and numbers.null_count() == strings.null_count()
    return numbers if is_numeric and not strings.str.contains(r"^0\d").any() else strings


def _stated_columns(schema: Schema | None, names: list[str]) -> dict[str, Column]:
    """Matched as loosely as rules are, so that another letter case cannot undo an exclusion."""
    if schema is None:
        return {}
    found = {name: schema.vocabulary.lookup(name) for name in names}
    matched = {match[0] for match in found.values() if len(match) == 1}
    unlisted = Vocabulary(name for name, match in found.items() if len(match) != 1)
    for column in schema.columns:
        # The column to keep out may well be there under another name.
        if column.excluded and column.name not in matched and len(matched) < len(names):
            other = unlisted.closest(column.name, cutoff=0)
            raise DataError(
                f"the schema excludes {column.name!r}, which the table lacks, and does not list "
                f"{other!r}; correct the name, or list every column"
            )
    return {
        name: schema.by_name[match[0]].changed(name=name)
        for name, match in found.items()
        if len(match) == 1
    }


def _completed(column: Column, series: pl.Series) -> Column:
    """A category column with the categories that the data adds."""
    if column.kind != "category" or column.excluded:
        return column
    values = conform_series(series.unique(), column)
    known = [category for category in column.categories if category not in column.missing]
    return column.changed(categories=tuple(dict.fromkeys([*known, *values.drop_nulls().sort()])))


def _names(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
