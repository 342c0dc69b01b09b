"""Fills in unknown rule results from the known ones in the same row.

Chained linear equations converge to a Gaussian conditional mean. This computes that mean directly,
under a covariance of a few factors, so the saved model grows linearly with the rules.
"""

from collections.abc import Sequence
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

_MAX_FACTORS = 16
_ROWS_PER_FACTOR = 8
# No rule is taken for a noiseless reading of the factors, or near-copies would count many times.
_NOISE_FLOOR = 0.03
_BLOCK_ROWS = 2048

_Share = Annotated[float, Field(ge=0, le=1)]
_Loading = Annotated[float, Field(ge=-1, le=1)]
_Variance = Annotated[float, Field(ge=_NOISE_FLOOR, le=1)]


class Imputer(BaseModel):
    """Rule results as `means + loadings @ factors + noise`, with one entry of each per rule."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    means: tuple[_Share, ...]
    loadings: tuple[tuple[_Loading, ...], ...]
    noise: tuple[_Variance, ...]

    @model_validator(mode="after")
    def _shapes_agree(self) -> Self:
        if not len(self.means) == len(self.loadings) == len(self.noise):
            raise ValueError("means, loadings and noise must have one entry per rule")
        widths = {len(row) for row in self.loadings}
        if len(widths) > 1 or max(widths, default=0) > _MAX_FACTORS:
            raise ValueError(f"every rule needs the same number of loadings, up to {_MAX_FACTORS}")
        return self

    @classmethod
    def fit(cls, features: NDArray[np.floating]) -> Self:
        """Learns from rows by rules, with NaN for unknown. Needs no labels."""
        known = ~np.isnan(features)
        counts = known.sum(axis=0)
        means = (np.nansum(features, axis=0, dtype=np.float64) + 0.5) / (counts + 1)
        centred = np.where(known, features - means.astype(features.dtype), 0)
        centred /= np.sqrt(counts + 1)
        covariance = (centred.T @ centred).astype(np.float64)
        variances, directions = np.linalg.eigh(covariance)
        n_factors = min(_MAX_FACTORS, len(features) // _ROWS_PER_FACTOR)
        loadings = (directions * np.sqrt(variances.clip(min=0)))[:, ::-1][:, :n_factors]
        unexplained = (covariance.diagonal() - (loadings**2).sum(axis=1)).clip(min=0)
        return cls(
            means=means.round(4).tolist(),
            loadings=loadings.round(4).tolist(),
            noise=(unexplained.round(4) + _NOISE_FLOOR).tolist(),
        )

    def select(self, rules: Sequence[int]) -> Self:
        """The imputer of those rules alone, in that order."""
        return type(self)(
            means=tuple(self.means[rule] for rule in rules),
            loadings=tuple(self.loadings[rule] for rule in rules),
            noise=tuple(self.noise[rule] for rule in rules),
        )

    def fill(self, features: NDArray[np.floating]) -> NDArray[np.floating]:
        """A copy with each NaN replaced by a value from 0 to 1. Rows do not affect each other."""
        filled = features.copy()
        incomplete = np.flatnonzero(np.isnan(features).any(axis=1))
        for start in range(0, len(incomplete), _BLOCK_ROWS):
            rows = incomplete[start : start + _BLOCK_ROWS]
            filled[rows] = self._fill_block(features[rows])
        return filled

    def _fill_block(self, block: NDArray[np.floating]) -> NDArray[np.floating]:
        means, loadings = np.array(self.means), np.array(self.loadings)
        scaled = loadings / np.array(self.noise)[:, None]
        n_rules, n_factors = loadings.shape
        known = ~np.isnan(block)
        per_rule = (scaled[:, :, None] * loadings[:, None, :]).reshape(n_rules, n_factors**2)
        precision = (known @ per_rule).reshape(len(block), n_factors, n_factors)
        readings = np.where(known, block - means, 0) @ scaled
        factors = np.linalg.solve(precision + np.eye(n_factors), readings[:, :, None])[:, :, 0]
        return np.where(known, block, (means + factors @ loadings.T).clip(0, 1))
