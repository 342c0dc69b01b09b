"""Scoring tables."""

import numpy as np
from numpy.typing import NDArray

from rulec.compiler.columns import conform
from rulec.compiler.polars_backend import Similarity, truth_matrix
from rulec.ensemble.formula import Formula
from rulec.ensemble.weights import Ensemble
from rulec.frames import Table, to_polars
from rulec.grammar.schema import Schema


class Scorer:
    def __init__(self, ensemble: Ensemble, inputs: Schema, similarity: Similarity) -> None:
        self._ensemble, self._inputs, self._similarity = ensemble, inputs, similarity
        self._formula = Formula(ensemble)

    def probabilities(self, table: Table) -> NDArray[np.float64]:
        conformed = conform(to_polars(table, self._inputs.by_name), self._inputs)
        truth = truth_matrix(self._ensemble.rules, conformed, self._similarity)
        return self._formula.probabilities(self._formula.features(truth))
