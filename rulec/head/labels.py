"""The labelled rows as every head takes them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Labelled:
    features: NDArray[np.floating]
    """Rows by distinct rules, from 0 to 1, with nothing unknown."""
    labels: NDArray[np.integer]
    weights: NDArray[np.floating]
    """Positive. A weight of two counts as two such rows."""
    n_classes: int

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def class_shares(self) -> NDArray[np.floating]:
        """The weighted share of each class, with half a label for a class that has none."""
        totals = np.bincount(self.labels, self.weights, self.n_classes)
        totals = np.where(totals > 0, totals, self.weights.min(initial=1) / 2)
        return np.asarray(totals / totals.sum())

    def places_in_class(self, seed: int) -> NDArray[np.integer]:
        """Each row's place, from zero, in a shuffle of its class."""
        places = np.zeros(len(self), dtype=np.int64)
        generator = np.random.default_rng(seed)
        for label in range(self.n_classes):
            rows = np.flatnonzero(self.labels == label)
            places[rows] = generator.permutation(len(rows))
        return places
