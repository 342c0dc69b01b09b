"""The ensemble's formula on dense arrays: plain, exact, and the yardstick for the fast scorer."""

import numpy as np
from numpy.typing import NDArray

from rulec.ensemble.weights import Ensemble

UNKNOWN_VALUES = {"zero": 0.0, "half": 0.5}


class Formula:
    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble = ensemble
        self.offsets = np.array([member.offsets for member in ensemble.members])
        shares = np.array([member.share for member in ensemble.members])
        self.shares = shares / shares.sum()
        self.weights = np.zeros((len(ensemble.rules), *self.offsets.shape))
        """Rules by members by classes."""
        for term in ensemble.shared:
            self.weights[term.rule, :, term.label] += term.weight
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
