"""Labels in the user's own type, and their positions among the classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulec.errors import DataError
from rulec.frames import to_series
from rulec.grammar.schema import Column
from rulec.grammar.spelling import fold

Label = bool | int | float | str
MAX_CLASSES = 50
UNLABELLED = -1
_MISSING_MARKERS = ("na", "n/a", "#n/a", "nan", "null", "?")


def label_text(label: Label) -> str:
    return str(int(label)) if isinstance(label, float) else str(label)


def read_labels(y: Any, rows: int) -> pl.Series:
    """One label a row; null where it is missing or empty."""
    if y is None:
        return pl.Series([None] * rows)
    if not isinstance(y, pl.Series | list | tuple):
        shape = np.shape(y := y if hasattr(y, "shape") else np.asarray(y))
        if len(shape) == 2 and shape[1] == 1:
            y = np.asarray(y)[:, 0]
        elif len(shape) != 1:
            raise DataError(f"y should be a 1d array, one label a row, not of shape {shape}")
    labels = to_series(y)
    if len(labels) != rows:
        raise DataError(f"the table has {rows:,} rows but there are {len(labels):,} labels")
    if labels.dtype.is_float():
        labels = labels.fill_nan(None)
        if not (labels.is_finite() & (labels == labels.floor())).all():
            raise DataError("Unknown label type: continuous. rulec predicts classes, not numbers")
    elif labels.dtype in (pl.String, pl.Categorical, pl.Enum):
        labels = labels.cast(pl.String).replace("", None)
    elif not (labels.dtype.is_integer() or labels.dtype in (pl.Boolean, pl.Null)):
        raise DataError(f"Unknown label type: {labels.dtype}. Use text, whole numbers or Booleans")
    return labels


def find_classes(labels: pl.Series, named: Sequence[Label] | None) -> tuple[Label, ...]:
    """The sorted classes: those named, in the labels' type, or else those among the labels."""
    classes = labels.drop_nulls().unique().to_list()
    if named is not None:
        listed = read_labels(list(named), len(named)).drop_nulls().to_list()
        if classes:
            seen = tuple(classes)
            extra = [name for name in listed if position_of(name, seen) is None]
            listed = [*classes, *(_like(classes[0], name) for name in extra)]
            if strays := [c for c in classes if position_of(c, tuple(named)) is None]:
                raise DataError(f"the label {strays[0]!r} is not among the classes {list(named)}")
        classes = list(set(listed))
    elif labels.dtype == pl.String and len(classes) <= MAX_CLASSES:
        _refuse_stray_spellings(sorted(classes))
    if not classes:
        raise DataError("no row has a label; give labels, or name the classes to fit without any")
    if len(classes) == 1:
        raise DataError(
            f"there is only one class, {classes[0]!r}; label a row of another, or name the classes"
        )
    if len(classes) > MAX_CLASSES:
        raise DataError(
            f"the target has {len(classes):,} distinct values; the limit is {MAX_CLASSES}"
        )
    return tuple(sorted(classes))


def _refuse_stray_spellings(classes: list[str]) -> None:
    way_out = "or name the classes if it really is one"
    first: dict[str, str] = {}
    for label in classes:
        if len(classes) > 2 and label.strip().lower() in _MISSING_MARKERS:
            raise DataError(
                f"the label {label!r} seems to mean no label; make it missing, {way_out}"
            )
        if (other := first.setdefault(fold(label), label)) != label:
            raise DataError(
                f"the label {label!r} seems to be {other!r}; merge them with "
                f"rulec.tables.clean_labels, {way_out}"
            )


def _like(example: Label, name: Label) -> Label:
    if isinstance(example, bool):
        return not example
    try:
        return type(example)(name)
    except ValueError:
        raise DataError(f"the class {name!r} is not of the labels' type") from None


def position_of(label: Label, classes: Sequence[Label]) -> int | None:
    """Finds `1`, `1.0` and `"1"` alike, and text in another case."""
    if label in classes:
        return classes.index(label)
    known = Column(name="", kind="category", categories=tuple(map(label_text, classes)))
    matches = known.vocabulary.lookup(str(label)) or known.same_number(str(label))
    return known.categories.index(matches[0]) if len(matches) == 1 else None


def require_position(label: Label, classes: Sequence[Label]) -> int:
    if (position := position_of(label, classes)) is None:
        raise DataError(f"{label!r} is not one of the classes {list(classes)}")
    return position


def encode(labels: pl.Series, classes: Sequence[Label]) -> NDArray[np.int64]:
    """Each label's position among the classes, or `UNLABELLED`."""
    distinct = labels.drop_nulls().unique()
    if distinct.is_empty():
        return np.full(len(labels), UNLABELLED)
    positions = [require_position(label, classes) for label in distinct]
    return labels.replace_strict(
        distinct, positions, default=UNLABELLED, return_dtype=pl.Int64
    ).to_numpy()
