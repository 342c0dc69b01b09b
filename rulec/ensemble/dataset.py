"""What a fit may look at: the schema, the labelled rows and a sample of all rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulec.compiler.columns import conform
from rulec.ensemble import labels as labelling
from rulec.ensemble.fit_schema import settle_schema
from rulec.ensemble.labels import UNLABELLED, Label
from rulec.ensemble.settings import Settings
from rulec.errors import DataError
from rulec.frames import Table, by_position, column_of, require_features, to_polars
from rulec.grammar.schema import Schema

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
    parts = [frame]
    if unlabelled is not None:
        parts.append(to_polars(by_position(unlabelled, frame.columns, "the fit"), frame.columns))
    if not sum(part.height for part in parts):
        raise DataError("the table has no rows")
    given = labelling.read_labels(y, frame.height)
    classes = labelling.find_classes(given, settings.classes)
    labels = labelling.encode(given, classes)
    weights = _sample_weights(sample_weight, frame.height)
    schema, identifiers = settle_schema(settings, parts, _target_among(frame, y, given))
    for column in schema.usable:
        if column.name not in parts[-1].columns:
            raise DataError(f"the unlabelled rows lack the column {column.name!r}")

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


def _target_among(frame: pl.DataFrame, y: Any, labels: pl.Series) -> str | None:
    """The target, if it was left among the features, where it would give the answer away."""
    name = str(getattr(y, "name", None))
    if name not in frame.columns:
        return None
    same = column_of(frame, name).cast(pl.String, strict=False) == labels.cast(pl.String)
    return name if same.all() else None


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
