"""How rules vary and move together, measured on rows that need no labels."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

# Imaginary rows on which rules are independent coin flips keep a small pool from
# making different rules look alike.
_IMAGINARY_ROWS = 2


class Pool:
    """The covariance of the rules, as `deviations @ deviations.T + ridge * I`."""

    def __init__(self, features: NDArray[np.floating]) -> None:
        by_rule = torch.tensor(features.T, dtype=torch.float32).contiguous()
        rows = len(features) + _IMAGINARY_ROWS
        self.means = by_rule.mean(1) if len(features) else torch.full((len(by_rule),), 0.5)
        self.deviations = by_rule.sub_(self.means[:, None]).div_(rows**0.5)
        self.ridge = _IMAGINARY_ROWS / 4 / rows
        self.variances = self.deviations.square().sum(1) + self.ridge

    def covary(self, weights: Tensor) -> Tensor:
        """The covariance of each rule with each class's logit. Both are rules by classes."""
        return times(self.deviations, times(self.deviations.T, weights)) + self.ridge * weights

    def variance(self, weights: Tensor, rules: Tensor | slice = slice(None)) -> float:
        """The variance of the log odds of two classes under those rules, averaged over pairs."""
        centred = centre(weights[rules])
        total = times(self.deviations[rules].T, centred).square().sum()
        total += self.ridge * centred.square().sum()
        return 2 * float(total) / max(weights.shape[1] - 1, 1)


def centre(weights: Tensor) -> Tensor:
    """Adding the same weight to every class changes no probability; this removes that freedom."""
    return weights - weights.mean(-1, keepdim=True)


def times(large: Tensor, thin: Tensor) -> Tensor:
    """`large @ thin`, which BLAS computes several times faster when turned on its side."""
    return (thin.T.contiguous() @ large.T).T.contiguous()
