"""Scores that say what a row's text suggests about the target.

A few components keep little of what a text says, and not what matters to the task; a linear model
of the whole embedding and every n-gram does. Its score for a row that it learned from would be too
good to be true, so those rows keep the score of a model fitted without them.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse, stats
from sklearn.preprocessing import normalize

from rulec.encoders.embedding import Embedder, embed_with
from rulec.encoders.ngrams import ngram_incidence
from rulec.encoders.ridge import View, fit_ridge
from rulec.encoders.values import Digests, Features, factorize, look_up, per_string

MIN_ROWS = 50
_MAX_ROWS = 5000
_FOLDS = 10
_NGRAM_SIZES = (3, 5)
_NGRAM_BITS = 18
_STRINGS_PER_STEP = 4096


class Scores:
    """One score per text column and target, and their sum."""

    def __init__(
        self,
        texts: pl.DataFrame,
        embedders: Mapping[str, Embedder],
        controls: Features,
        targets: pl.DataFrame,
        digests: Digests,
    ) -> None:
        # Digests are as good as random, and keep copies of a row together, in one fold.
        rows = np.argsort(digests, kind="stable")
        rows = rows[targets.to_series().is_not_null().to_numpy()[rows]][:_MAX_ROWS]
        self._learned, first, groups = np.unique(
            digests[rows], return_index=True, return_inverse=True
        )

        self._views: list[tuple[str, _Spelling | _Meaning]] = []
        matrices = []
        for column in texts[rows]:
            strings, places = factorize(column)
            views: list[_Spelling | _Meaning] = [_Spelling(strings)]
            if column.name in embedders and strings:
                views.append(_Meaning(strings, embedders[column.name]))
            self._views += [(column.name, view) for view in views]
            matrices += [_with_zero_row(view(strings))[places] for view in views]

        ranked = stats.rankdata(controls[rows], axis=0) / len(rows)
        parts = fit_ridge(
            matrices,
            (ranked - ranked.mean(axis=0)).astype(np.float32),
            _standardised(targets[rows].to_numpy()),
            groups % _FOLDS,
        )
        self._columns = texts.columns
        self._suffixes = targets.columns
        self._weights = [part.weights for part in parts]
        self._held_out = np.stack([part.held_out[first] for part in parts])

    def names(self) -> list[tuple[str | None, str]]:
        """Each score's column, or None for the sums, and its name."""
        sources = [*self._columns, None] if len(self._columns) > 1 else self._columns
        return [
            (column, f"{'text' if column is None else column}_score{suffix}")
            for column in sources
            for suffix in self._suffixes
        ]

    def __call__(self, frame: pl.DataFrame, digests: Digests) -> Features:
        learned, places = look_up(self._learned, digests)
        scores = {
            c: np.zeros((len(digests), len(self._suffixes)), np.float32) for c in self._columns
        }
        for (column, view), weights, held_out in zip(
            self._views, self._weights, self._held_out, strict=True
        ):
            scores[column][learned] += held_out[places]
            scores[column][~learned] += _predict(frame[column].filter(~learned), view, weights)
        each = list(scores.values())
        return np.hstack([*each, np.sum(each, axis=0)] if len(each) > 1 else each)


class _Spelling:
    """N-grams, weighted by their rarity."""

    def __init__(self, strings: list[str]) -> None:
        holders = ngram_incidence(strings, _NGRAM_SIZES, _NGRAM_BITS).sum(axis=0)
        self._known = np.flatnonzero(holders).astype(np.int32)
        self._rarity = 1 + np.log((1 + len(strings)) / (1 + holders[self._known]))

    def __call__(self, strings: list[str]) -> View:
        known = ngram_incidence(strings, _NGRAM_SIZES, _NGRAM_BITS)[:, self._known]
        known.data *= self._rarity[known.indices]
        return sparse.csr_array(normalize(known)) if known.nnz else known


class _Meaning:
    """The whole embedding, centred and scaled, since models differ in how far vectors spread."""

    def __init__(self, strings: list[str], embedder: Embedder) -> None:
        vectors = embed_with(embedder, strings)
        self._embedder = embedder
        self._mean = vectors.mean(axis=0)
        self._spread = max(float(np.sqrt(vectors.var(axis=0).sum())), 1e-3)

    def __call__(self, strings: list[str]) -> View:
        return (embed_with(self._embedder, strings) - self._mean) / self._spread


def _predict(text: pl.Series, view: _Spelling | _Meaning, weights: Features) -> Features:
    def score(strings: list[str]) -> Features:
        steps = range(0, len(strings), _STRINGS_PER_STEP)
        # In float64, rounding does not make a string's score depend on its batch.
        exact = weights.astype(np.float64)
        return np.vstack([view(strings[i : i + _STRINGS_PER_STEP]) @ exact for i in steps])

    return per_string(text, weights.shape[1], score)


def _with_zero_row(view: View) -> View:
    if isinstance(view, np.ndarray):
        return np.pad(view, ((0, 1), (0, 0)))
    view.resize((view.shape[0] + 1, view.shape[1]))
    return view


def _standardised(targets: Any) -> Features:
    deviation = targets.std(axis=0)
    centred = targets - targets.mean(axis=0)
    return np.asarray(centred / np.where(deviation > 0, deviation, 1), np.float32)
