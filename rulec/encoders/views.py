"""Wide descriptions of strings, for a linear model. Each learns from the training strings."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from rulec.encoders.embedding import Embedder, embed_with
from rulec.encoders.ngrams import ngram_incidence
from rulec.encoders.values import Features

_NGRAM_SIZES = (3, 5)
_NGRAM_BITS = 18
_LEAST_SPREAD = 1e-3


class Spelling:
    """The training n-grams that a string holds, weighted by their rarity, at unit length."""

    def __init__(self, strings: list[str]) -> None:
        holders = ngram_incidence(strings, _NGRAM_SIZES, _NGRAM_BITS).sum(axis=0)
        self._known = np.flatnonzero(holders).astype(np.int32)
        self._rarity = 1 + np.log((1 + len(strings)) / (1 + holders[self._known]))

    def __call__(self, strings: list[str]) -> sparse.csr_array:
        known = ngram_incidence(strings, _NGRAM_SIZES, _NGRAM_BITS)[:, self._known]
        known.data *= self._rarity[known.indices]
        return sparse.csr_array(normalize(known)) if known.nnz else known


class Meaning:
    """The whole embedding, centred and scaled, since models differ in how far vectors spread."""

    def __init__(self, strings: list[str], embedder: Embedder) -> None:
        vectors = embed_with(embedder, strings)
        self._embedder = embedder
        self._mean: Features = vectors.mean(axis=0)
        self._spread = max(float(np.sqrt(vectors.var(axis=0).sum())), _LEAST_SPREAD)

    def __call__(self, strings: list[str]) -> Features:
        return (embed_with(self._embedder, strings) - self._mean) / np.float32(self._spread)


View = Spelling | Meaning
