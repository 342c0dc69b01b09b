"""What a fit may look at: the schema, the labelled rows and a sample of all rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulec.compiler.columns import conform, conform_series
from rulec.ensemble import labels as labelling
from rulec.ensemble.labels import UNLABELLED, Label
from rulec.ensemble.settings import Settings
from rulec.errors import DataError
from rulec.frames import Table, by_position, column_of, require_features, to_polars
from rulec.grammar.inference import infer_schema, looks_like_identifier
from rulec.grammar.schema import Column, Schema

POOL_ROWS = 20_000


@dataclass(frozen=True)
class Dataset:
    schema: Schema
    identifiers: tuple[str, ...]
    """Columns that were left out unasked, because they seem to name rows."""
    classes: tuple[Label, ...]
    labelled: pl.DataFrame
    labels: NDArray[np.int64]
    row_weights: NDArray[np.float64]
    """Sample weights times class weights."""
    class_weights: tuple[float, ...]
    pool: pl.DataFrame
    unlabelled_rows: int

    @property
    def class_texts(self) -> tuple[str, ...]:
        return tuple(map(labelling.label_text, self.classes))


def prepare(
    settings: Settings, X: Table, y: Any, unlabelled: Table | None, sample_weight: Any, seed: int
) -> Dataset:
    frame = require_features(X)
    parts = [frame] if unlabelled is None else [frame, _like(frame, unlabelled, settings.exclude)]
    if not sum(part.height for part in parts):
        raise DataError("the table has no rows")
    given = labelling.read_labels(y, frame.height)
    classes = labelling.find_classes(given, settings.classes)
    labels = labelling.encode(given, classes)
    weights = _sample_weights(sample_weight, frame.height)
    schema, identifiers = _schema(settings, _stack(parts))

    rows = np.flatnonzero((labels != UNLABELLED) & (weights > 0))
    parts[0] = frame.filter(weights > 0) if sample_weight is not None else frame
    total = sum(part.height for part in parts)
    share = min(1.0, POOL_ROWS / total)
    rng = np.random.default_rng(seed)
    samples = [p[np.sort(rng.choice(len(p), int(len(p) * share), replace=False))] for p in parts]
    class_weights = _class_weights(settings, classes, labels[rows], weights[rows])
    return Dataset(
        schema=schema,
        identifiers=identifiers,
        classes=classes,
        labelled=conform(frame[rows], schema),
        labels=labels[rows],
        row_weights=weights[rows] * class_weights[labels[rows]],
        class_weights=tuple(class_weights.tolist()),
        pool=pl.concat([conform(sample, schema) for sample in samples]),
        unlabelled_rows=total - len(rows),
    )


def _like(frame: pl.DataFrame, unlabelled: Table, excluded: Sequence[str]) -> pl.DataFrame:
    extra = to_polars(by_position(unlabelled, frame.columns, "the fit"), frame.columns)
    for name in frame.columns:
        if name not in extra.columns and name not in excluded:
            raise DataError(f"the unlabelled rows lack the column {name!r}")
    return extra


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


def _schema(settings: Settings, everything: pl.DataFrame) -> tuple[Schema, tuple[str, ...]]:
    """A given schema settles its own columns, identifiers too; the rest are inferred."""
    stated = _stated_columns(settings.schema, everything.columns)
    descriptions = dict(settings.descriptions or {})
    inferred = infer_schema(everything, descriptions)
    exclude = {inferred.resolve(name, "to exclude") for name in _names(settings.exclude)}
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


def _stated_columns(schema: Schema | None, names: list[str]) -> dict[str, Column]:
    """Matched as loosely as rules are, so that another letter case cannot undo an exclusion."""
    if schema is None:
        return {}
    found = {name: schema.vocabulary.lookup(name) for name in names}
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


def _sample_weights(sample_weight: Any, rows: int) -> NDArray[np.float64]:
    weights = np.ones(rows) if sample_weight is None else np.asarray(sample_weight, np.float64)
    if weights.shape != (rows,) or not (np.isfinite(weights) & (weights >= 0)).all():
        raise DataError("sample_weight needs one finite, non-negative weight for each row")
    if rows and not weights.any():
        raise DataError("every sample weight is zero")
    return weights


def _class_weights(
    settings: Settings,
    classes: tuple[Label, ...],
    labels: NDArray[np.int64],
    weights: NDArray[np.float64],
) -> NDArray[np.float64]:
    if settings.class_weight == "balanced":
        totals = np.bincount(labels, weights, minlength=len(classes))
        mean = totals.sum() / max(np.count_nonzero(totals), 1)
        return np.asarray(np.divide(mean, totals, out=np.ones(len(classes)), where=totals > 0))
    if isinstance(settings.class_weight, str):
        raise DataError('class_weight is "balanced", or a weight for each class')
    per_class = np.ones(len(classes))
    for label, weight in (settings.class_weight or {}).items():
        per_class[labelling.require_position(label, classes)] = weight
    if not (np.isfinite(per_class) & (per_class >= 0)).all():
        raise DataError("class weights must be finite and not negative")
    return per_class
