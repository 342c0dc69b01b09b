"""A whole table as numeric features, with an encoding chosen for each column."""

import os
from collections import Counter
from collections.abc import Mapping
from typing import Any, Self, assert_never, get_args

import polars as pl
from sklearn.utils.validation import check_is_fitted

from rulec.encoders.base import Encoder, check_components, side_by_side
from rulec.encoders.blocks import Block, DateParts, Measures, MissingFlag, OneHot
from rulec.encoders.choice import Choice, Encoding, Recipe, choose
from rulec.encoders.embedding import DEFAULT_EMBEDDING_MODEL, Embedder, embedder_for
from rulec.encoders.scores import MIN_ROWS, Scores
from rulec.encoders.targets import read_targets
from rulec.encoders.text_blocks import MinHash, Shape, embedding_block
from rulec.encoders.values import Columns, Features, as_numbers, as_text, as_times
from rulec.errors import DataError
from rulec.files import PathLike
from rulec.frames import Table

_READERS = {"number": as_numbers, "date": as_times}
_DEFAULT_COMPONENTS = 30
_MAX_ONE_HOT = 1000


class TableEncoder(Encoder):
    """Encodes every column of a table: numbers, dates, categories and text.

    The features are finite float32 numbers, and a row's features do not depend on its batch.
    Given `y`, text columns also get scores that predict it. Training rows get theirs from models
    fitted without them, whether through `fit_transform` or `transform`.

    Parameters
    ----------
    model : the language model for varied text: a hub name, a folder or `openai:MODEL`.
        None never loads one.
    n_components : MinHash and embedding components for each text column, in all. None keeps
        whole embeddings, which suits linear models.
    overrides : column name to encoding: "number", "date", "one-hot", "minhash", "embedding",
        "characters", "text" or "drop".
    recipe : "paper" gives a text column either MinHash or an embedding, and never reads `y`.

    Attributes
    ----------
    choices_ : each column's encoding, and the reason for it. `report()` has them as a table.

    Examples
    --------
    >>> table = pl.DataFrame({"age": [30, 50], "grade": ["a", "b"]})
    >>> print(*TableEncoder().fit(table).choices_, sep="\\n")
    age: number (holds numbers)
    grade: one-hot (2 distinct values, at most 10)
    """

    def __init__(
        self,
        model: PathLike | None = DEFAULT_EMBEDDING_MODEL,
        n_components: int | None = _DEFAULT_COMPONENTS,
        overrides: Mapping[str, Encoding] | None = None,
        recipe: Recipe = "combined",
    ) -> None:
        self.model = model
        self.n_components = n_components
        self.overrides = overrides
        self.recipe = recipe

    def fit(self, X: Table, y: Any = None) -> Self:
        """`y` is optional: classes or a quantity, and null for a row without a label."""
        table = self._start_fit(X)
        self._check_settings()
        self.choices_ = [self._choose(column) for column in table]
        self._encodings = {c.column: c.encoding for c in self.choices_ if c.encoding != "drop"}
        columns = self._read(table)
        self._blocks = [(c, block) for c in columns for block in self._fit_blocks(c, columns[c])]
        self._scores = self._fit_scores(columns, y, table.height)
        names = [(column, suffix) for column, block in self._blocks for suffix in block.suffixes]
        self._finish_fit([*names, *(self._scores.names() if self._scores else [])])
        return self

    def transform(self, X: Table) -> Features:
        """The features, in the order of `get_feature_names_out()`."""
        check_is_fitted(self)
        table = self._select(X, list(self._encodings))
        columns = self._read(table)
        features = [block(columns[name]) for name, block in self._blocks]
        if self._scores:
            features.append(self._scores(columns))
        return side_by_side(features, table.height)

    def report(self) -> pl.DataFrame:
        """One row for each column: its `encoding`, its number of `features` and the `reason`."""
        check_is_fitted(self)
        widths = Counter(column for column, _ in self._names_out)
        return pl.DataFrame(
            [(c.column, c.encoding, widths[c.column], c.reason) for c in self.choices_],
            schema=["column", "encoding", "features", "reason"],
            orient="row",
        )

    def _check_settings(self) -> None:
        check_components(self.n_components, allow_none=True)
        if self.recipe not in get_args(Recipe):
            raise DataError(f"recipe must be one of {get_args(Recipe)}, not {self.recipe!r}")
        for name, encoding in (self.overrides or {}).items():
            if name not in self._columns:
                raise DataError(f"overrides names the column {name!r}, which the table lacks")
            if encoding not in get_args(Encoding):
                raise DataError(
                    f"the encoding of {name!r} must be one of {get_args(Encoding)}, "
                    f"not {encoding!r}"
                )

    def _choose(self, column: pl.Series) -> Choice:
        if self.overrides and column.name in self.overrides:
            return Choice(column.name, self.overrides[column.name], "overridden")
        return choose(column, self.recipe, has_model=self.model is not None)

    def _read(self, table: pl.DataFrame) -> Columns:
        return {c: _READERS.get(e, as_text)(table[c]) for c, e in self._encodings.items()}

    def _fit_blocks(self, name: str, column: pl.Series) -> list[Block]:
        components = self.n_components or _DEFAULT_COMPONENTS
        blocks: list[Block]
        match encoding := self._encodings[name]:
            case "number":
                blocks = [Measures(column)]
            case "date":
                blocks = [DateParts(column)]
            case "one-hot" if column.n_unique() > _MAX_ONE_HOT:
                raise DataError(
                    f"column {name!r} has {column.n_unique():,} distinct values, "
                    f"and one-hot encoding takes at most {_MAX_ONE_HOT:,}"
                )
            case "one-hot":
                blocks = [OneHot(column)]
            case "minhash":
                blocks = [MinHash(components)]
            case "embedding":
                blocks = [embedding_block(column, self._embedder(), self.n_components)]
            case "characters":
                blocks = [MinHash(components), Shape(column)]
            case "text":
                hashed = components // 2
                embedded = self.n_components and components - hashed
                blocks = [embedding_block(column, self._embedder(), embedded), Shape(column)]
                blocks += [MinHash(hashed)] if hashed else []
            case _:
                assert_never(encoding)
        return [*blocks, MissingFlag(column)]

    def _fit_scores(self, columns: Columns, y: Any, n_rows: int) -> Scores | None:
        texts = {
            name: self._embedder() if encoding == "text" else None
            for name, encoding in self._encodings.items()
            if encoding in ("characters", "text")
        }
        if y is None or not texts or self.recipe == "paper":
            return None
        targets = read_targets(y, n_rows)
        return Scores(columns, texts, targets) if targets.drop_nulls().height >= MIN_ROWS else None

    def _embedder(self) -> Embedder:
        if self.model is None:
            raise DataError('the encodings "embedding" and "text" need a model, but model is None')
        return embedder_for(os.fspath(self.model))
