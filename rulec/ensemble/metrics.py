"""AUC, log loss and a confusion table, with 95% intervals."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rulec.ensemble.formula import likeliest

_RESAMPLES = 1_000
_MOST_DRAWS = 20_000_000
_Z = 1.96


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


@dataclass(frozen=True)
class Scores:
    auc: Estimate
    """One class against the rest, averaged over the classes that have rows."""
    log_loss: Estimate
    accuracy: Estimate
    confusion: tuple[tuple[int, ...], ...]
    """True classes by predicted ones."""
    recall: tuple[Estimate | None, ...]


@dataclass(frozen=True)
class Evaluation:
    method: str
    labels: tuple[str, ...]
    rows: int
    rows_set_aside: int
    """Rows that the fit had seen, which were not scored."""
    scores: Mapping[str, Scores]
    """For `model`, `equal weights` and, if it could be fitted, `logistic regression`."""

    def __str__(self) -> str:
        aside = f"; {self.rows_set_aside:,} rows that the fit saw were set aside"
        lines = [f"{self.rows:,} rows, {self.method}{aside if self.rows_set_aside else ''}", ""]
        table = [["", "AUC (95% interval)", "log loss", "accuracy"]]
        table += [
            [name, str(s.auc), str(s.log_loss), str(s.accuracy)] for name, s in self.scores.items()
        ]
        own = self.scores["model"]
        confusion = [["true \\ predicted", *self.labels, "recall"]]
        confusion += [
            [label, *map(str, row), str(recall or "")]
            for label, row, recall in zip(self.labels, own.confusion, own.recall, strict=True)
        ]
        return "\n".join([*lines, *_aligned(table), "", *_aligned(confusion)])


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def score(labels: NDArray[np.int64], probabilities: NDArray[np.float64]) -> Scores:
    n_classes = probabilities.shape[1]
    confusion = np.zeros((n_classes, n_classes), dtype=int)
    np.add.at(confusion, (labels, likeliest(probabilities)), 1)
    losses = -np.log(probabilities[np.arange(len(labels)), labels].clip(1e-15))
    return Scores(
        auc=_auc(labels, probabilities),
        log_loss=_mean(losses),
        accuracy=_proportion(int(confusion.trace()), len(labels)),
        confusion=tuple(map(tuple, confusion.tolist())),
        recall=tuple(
            _proportion(row[k], row.sum()) if row.any() else None for k, row in enumerate(confusion)
        ),
    )


def _auc(labels: NDArray[np.int64], probabilities: NDArray[np.float64]) -> Estimate:
    """The interval holds each AUC within whose Hanley-McNeil margin the observed one lies.

    Unlike a bootstrap, it does not shrink to a point when a few rows happen to separate perfectly.
    """
    from sklearn.metrics import roc_auc_score

    candidates = np.linspace(0, 1, 10_001)
    estimates = []
    for k in np.unique(labels):
        value = float(roc_auc_score(labels == k, probabilities[:, k]))
        positives, negatives = int((labels == k).sum()), int((labels != k).sum())
        shape = (1 - candidates) / (2 - candidates) + candidates / (1 + candidates)
        pairs = 1 + ((positives + negatives) / 2 - 1) * shape
        variance = candidates * (1 - candidates) * pairs / (positives * negatives)
        reached = [value, *candidates[(candidates - value) ** 2 <= _Z**2 * variance]]
        estimates.append((value, min(reached), max(reached)))
    return Estimate(*np.mean(estimates, axis=0).tolist())


def _mean(values: NDArray[np.float64]) -> Estimate:
    """A bootstrap interval, or on many rows the normal one, which then agrees with it."""
    mean = float(values.mean())
    if len(values) * _RESAMPLES > _MOST_DRAWS:
        margin = _Z * float(values.std()) / len(values) ** 0.5
        return Estimate(mean, mean - margin, mean + margin)
    means = np.random.default_rng(0).choice(values, (_RESAMPLES, len(values))).mean(axis=1)
    return Estimate(mean, *np.quantile(means, [0.025, 0.975]).tolist())


def _proportion(hits: int, total: int) -> Estimate:
    from scipy.stats import binomtest

    interval = binomtest(int(hits), int(total)).proportion_ci(method="wilson")
    return Estimate(float(hits / total), float(interval.low), float(interval.high))
