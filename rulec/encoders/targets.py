"""Any scikit-learn target as columns of numbers to regress on."""

from typing import Any

import numpy as np
import polars as pl

from rulec.encoders.values import as_text
from rulec.errors import DataError
from rulec.frames import to_polars, to_series

_MAX_CLASSES = 10


def read_targets(y: Any, n_rows: int) -> pl.DataFrame:
    """Indicators of classes, or ranks of a quantity. Unlabelled rows are null throughout.

    A column's name is the suffix for the features that predict it.
    """
    outputs = to_polars(y).get_columns() if np.ndim(y) == 2 else [to_series(y)]
    if len(outputs[0]) != n_rows:
        raise DataError(f"the table has {n_rows:,} rows, but y has {len(outputs[0]):,}")
    targets = pl.DataFrame(
        {
            (f"_{output.name}" if len(outputs) > 1 else "") + suffix: values.cast(pl.Float64)
            for output in outputs
            for suffix, values in _regressands(output).items()
        }
    )
    if not targets.width:
        return targets
    return targets.select(pl.when(pl.all_horizontal(pl.all().is_not_null())).then(pl.all()))


def _regressands(output: pl.Series) -> dict[str, pl.Series]:
    labels = as_text(output).alias("label")
    counts = labels.drop_nulls().value_counts().sort("count", "label", descending=[True, False])
    if counts.height < 2:
        return {}
    if counts.height > _MAX_CLASSES and (output.dtype.is_numeric() or output.dtype.is_temporal()):
        # Ranks, so that a few extreme values do not decide the fit.
        return {"": output.alias("").set(labels.is_null(), None).rank()}
    classes = counts["label"].head(_MAX_CLASSES).sort()
    return {
        f"_{label}": labels == label for label in (classes[1:] if len(classes) == 2 else classes)
    }
