"""Joins `is about` and `is like` rules to an embedding model and to their cut-offs."""

import threading
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import polars as pl

from rulec.frames import column_of
from rulec.grammar.nodes import Condition, Similar, map_tests

DEFAULT_CUTOFFS = {"about": 0.4, "like": 0.5}
_ROWS_FOR_CUTOFF = 2_000
_MOST_ABOUT = 0.3
_FEW_ROWS = 20
_LOCK = threading.Lock()


class EmbeddingSimilarity:
    """Cosine similarity of strings to a phrase. Nothing is loaded until it is first called."""

    def __init__(self, model: str | None = None) -> None:
        self._model = model
        self._recent: list[tuple[pl.Series, Any]] = []

    @property
    def model(self) -> str:
        from rulec.encoders.embedding import DEFAULT_EMBEDDING_MODEL

        return self._model or DEFAULT_EMBEDDING_MODEL

    def __reduce__(self) -> tuple[type, tuple[str | None]]:
        """Copies leave out the recent strings, which are users' data."""
        return EmbeddingSimilarity, (self._model,)

    def __call__(self, strings: pl.Series, phrase: str) -> pl.Series:
        from rulec.encoders.embedding import embed

        distinct = strings.drop_nulls().unique().sort()
        if distinct.is_empty():
            return strings.cast(pl.Float64)
        with _LOCK:
            # Several rules usually read the same batch of a column in turn.
            vectors = next((v for seen, v in self._recent if seen.equals(distinct)), None)
            if vectors is None:
                vectors = embed(distinct.to_list(), self.model)
                self._recent = [(distinct, vectors), *self._recent[:2]]
            scores = pl.Series(vectors @ embed([phrase], self.model)[0]).cast(pl.Float64)
        return strings.replace_strict(distinct, scores, default=None, return_dtype=pl.Float64)


def fix_cutoffs(
    conditions: Iterable[Condition], conformed: pl.DataFrame | None, similarity: EmbeddingSimilarity
) -> dict[Condition, Condition]:
    """Each rule with its open cut-offs fixed, so that no later row depends on its batch."""
    fixed: dict[Similar, Similar] = {}

    def fix(test: Condition) -> Condition:
        if not isinstance(test, Similar) or test.cutoff is not None:
            return test
        if test not in fixed:
            cutoff = None
            if test.measure == "about" and conformed is not None:
                strings = column_of(conformed, test.subject.name).drop_nulls()
                sample = strings.gather_every(len(strings) // _ROWS_FOR_CUTOFF + 1)
                cutoff = _natural_break(similarity(sample, test.phrase))
            fixed[test] = replace(
                test, cutoff=DEFAULT_CUTOFFS[test.measure] if cutoff is None else cutoff
            )
        return fixed[test]

    return {condition: map_tests(condition, fix) for condition in conditions}


def _natural_break(scores: pl.Series) -> float | None:
    """The split with the most variance between its sides, among those that few rows pass."""
    import numpy as np

    ordered = np.sort(scores.to_numpy())
    below = np.flatnonzero(np.diff(ordered) > 1e-5) + 1
    if len(ordered) >= _FEW_ROWS and (few_pass := below >= (1 - _MOST_ABOUT) * len(ordered)).any():
        below = below[few_pass]
    if not len(below):
        return None
    deviation = np.cumsum(ordered - ordered.mean())[below - 1]
    best = below[np.argmax(deviation**2 / (below * (len(ordered) - below)))]
    low, high = float(ordered[best - 1]), float(ordered[best])
    middles = (round((low + high) / 2, digits) for digits in range(2, 8))
    return next(middle for middle in middles if low + 2e-6 < middle < high - 2e-6)
