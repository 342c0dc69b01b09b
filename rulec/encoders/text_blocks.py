"""Blocks of features for text: its characters, its meaning and its shape."""

import numpy as np
import polars as pl
from sklearn.decomposition import PCA

from rulec.encoders.blocks import Measures
from rulec.encoders.embedding import Embedder, embed_with
from rulec.encoders.sketch import Sizes, minhash
from rulec.encoders.values import (
    Features,
    factorize,
    per_string,
    sample_strings,
)

NGRAM_SIZES = (2, 4)
_PCA_ROWS = 20_000
# Below this variance a component of unit vectors is rounding error.
_NOISE_VARIANCE = 1e-10


class MinHash:
    def __init__(self, n_components: int, sizes: Sizes = NGRAM_SIZES) -> None:
        self.suffixes = [f"_minhash_{index}" for index in range(n_components)]
        self._sizes = sizes

    def __call__(self, column: pl.Series) -> Features:
        width = len(self.suffixes)
        return per_string(column, width, lambda strings: minhash(strings, width, self._sizes))


class WholeEmbedding:
    def __init__(self, embedder: Embedder) -> None:
        width = embed_with(embedder, ["width"]).shape[1]
        self.suffixes = _embedding_suffixes(width)
        self._embedder = embedder

    def __call__(self, column: pl.Series) -> Features:
        return per_string(column, len(self.suffixes), lambda s: embed_with(self._embedder, s))


class ReducedEmbedding:
    """Principal components of the training rows. Those that the rows do not span are zero."""

    def __init__(self, column: pl.Series, embedder: Embedder, n_components: int) -> None:
        self.suffixes = _embedding_suffixes(n_components)
        self._embedder = embedder
        self._axes = np.zeros((0, 0))
        strings, places = factorize(sample_strings(column, _PCA_ROWS))
        if len(strings) > 1:
            vectors = embed_with(embedder, strings)[places].astype(np.float64)
            rank = min(n_components, len(strings) - 1, vectors.shape[1])
            with np.errstate(invalid="ignore"):  # All the vectors may be equal.
                pca = PCA(rank, random_state=0).fit(vectors)
            self._mean = pca.mean_
            self._axes = pca.components_[pca.explained_variance_ > _NOISE_VARIANCE]

    def __call__(self, column: pl.Series) -> Features:
        return per_string(column, len(self.suffixes), self._project)

    def _project(self, strings: list[str]) -> Features:
        features = np.zeros((len(strings), len(self.suffixes)), np.float32)
        if len(self._axes):
            centred = embed_with(self._embedder, strings) - self._mean
            features[:, : len(self._axes)] = centred @ self._axes.T
        return features


def embedding_block(
    column: pl.Series, embedder: Embedder, n_components: int | None
) -> WholeEmbedding | ReducedEmbedding:
    if n_components is None:
        return WholeEmbedding(embedder)
    return ReducedEmbedding(column, embedder, n_components)


def _embedding_suffixes(width: int) -> list[str]:
    return [f"_embedding_{index}" for index in range(width)]


class Shape(Measures):
    """What n-grams and embeddings both lose: how long the text is, and what it is made of."""

    def expressions(self) -> dict[str, pl.Expr]:
        text = pl.first().str
        length, words = text.len_chars(), text.count_matches(r"\w+")
        return {
            "_length": length.log1p(),
            "_word_length": (length / words.clip(1)).log1p(),
            "_digits": text.count_matches(r"\d") / length,
            "_capitals": text.count_matches(r"\p{Lu}") / length,
            "_punctuation": text.count_matches(r"[^\w\s]") / length,
            "_number": text.extract(r"([0-9]{1,15}(?:\.[0-9]+)?)").cast(pl.Float64).log1p(),
        }
