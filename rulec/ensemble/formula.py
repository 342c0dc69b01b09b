"""The ensemble's formula on dense arrays: plain, exact, and the yardstick for the fast scorer."""

from functools import reduce

import numpy as np
from numpy.typing import NDArray

from rulec.ensemble.weights import Ensemble

UNKNOWN_VALUES = {"zero": 0.0, "half": 0.5}
# Sums in another order differ by less, and must not break a tie.
TIE = 1e-12


def likeliest(probabilities: NDArray[np.float64]) -> NDArray[np.intp]:
    """Each row's predicted class. A tie goes to the first."""
    by_class = probabilities.T
    nearly_best = reduce(np.maximum, by_class) - TIE
    best = np.zeros(len(probabilities), np.intp)
    passed = np.ones(len(probabilities), bool)
    for column in by_class[:-1]:
        passed &= column < nearly_best
        best += passed
    return best


class Formula:
    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble = ensemble
        self.offsets = np.array([member.offsets for member in ensemble.members])
        shares = np.array([member.share for member in ensemble.members])
        self.shares = shares / shares.sum()
        self.weights = np.zeros((len(ensemble.rules), *self.offsets.shape))
        """Rules by members by classes."""
        for index, member in enumerate(ensemble.members):
            for term in member.terms:
                self.weights[term.rule, index, term.label] += term.weight

    def features(self, truth: NDArray[np.float32]) -> NDArray[np.float64]:
        """Gives each unknown result its value."""
        if self._ensemble.imputer is not None:
            return np.asarray(self._ensemble.imputer.fill(truth), dtype=np.float64)
        return np.nan_to_num(truth, nan=UNKNOWN_VALUES[self._ensemble.missing]).astype(np.float64)

    def member_probabilities(self, features: NDArray[np.float64]) -> NDArray[np.float64]:
        """Rows by members by classes."""
        logits = np.tensordot(features, self.weights, axes=1) + self.offsets
        odds = np.exp(logits - logits.max(axis=2, keepdims=True))
        return np.asarray(odds / odds.sum(axis=2, keepdims=True))

    def probabilities(self, features: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(self.shares @ self.member_probabilities(features))
