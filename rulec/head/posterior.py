"""From the prior and the labels to the most probable weights of one softmax over all rules."""

import numpy as np
import torch
from torch import Tensor

from rulec.head.labels import Labelled
from rulec.head.pool import Pool, centre, times
from rulec.head.prior import OFFSET_VARIANCE, Covariance, Prior
from rulec.head.sizes import affordable_rows, learn_variances

# The LLM wrote its rules with some labels in view, so the first few are partly counted already.
_LABELS_SEEN = 4.0
_MOST_STEPS = 400
_TOLERANCE = 1e-6


def fit_posterior(prior: Prior, labelled: Labelled, pool: Pool, seed: int) -> tuple[Tensor, Tensor]:
    """Weights for rules centred on the pool, and each class's logit on the pool's mean row."""
    if not len(labelled):
        return prior.mean, torch.zeros(labelled.n_classes)
    features = torch.tensor(labelled.features, dtype=torch.float32).sub_(pool.means)
    targets = torch.eye(labelled.n_classes, dtype=torch.float64)[labelled.labels.tolist()]
    row_weights = torch.tensor(labelled.weights, dtype=torch.float64)[:, None]
    row_weights *= row_weights.sum() / (row_weights.sum() + _LABELS_SEEN)

    classes_in_turn = np.argsort(labelled.places_in_class(seed), kind="stable")
    sample = torch.tensor(classes_in_turn[: affordable_rows(prior)])
    variances = learn_variances(prior, features[sample], targets[sample], row_weights[sample])

    def covariance(weights: Tensor) -> Tensor:
        total = torch.zeros_like(weights)
        for component, variance in zip(prior.components, variances, strict=True):
            total.addcmul_(component.covariance(weights), variance[:, None])
        return total

    return _mode(prior.mean, covariance, features, targets, row_weights)


def _mode(
    mean: Tensor, covariance: Covariance, features: Tensor, targets: Tensor, row_weights: Tensor
) -> tuple[Tensor, Tensor]:
    """Conjugate gradients, preconditioned by the prior; each step is linear in rows and rules.

    The parameters are `start + spread(duals)`, with the offsets in the last row, so the prior's
    penalty and gradient need no inverse.
    """

    def spread(table: Tensor) -> Tensor:
        offsets = OFFSET_VARIANCE * centre(table[-1:])
        return torch.cat([covariance(table[:-1].float()).double(), offsets])

    def logits_of(table: Tensor) -> Tensor:
        return times(features, table[:-1].float()) + table[-1]

    parameters = torch.cat([mean, torch.zeros_like(mean[:1])]).double()
    logits = logits_of(parameters)
    duals, dual_step, step, last_gradient = torch.zeros(4, *parameters.shape).double()
    last_slope = float("inf")
    for _ in range(_MOST_STEPS):
        errors = row_weights * (logits.softmax(1) - targets)
        gradient = duals + torch.cat(
            [times(features.T, errors.float()), errors.sum(0, keepdim=True)]
        )
        descent = spread(gradient)
        slope = _dot(gradient, descent)
        if slope <= _TOLERANCE * float(row_weights.sum()):
            break
        momentum = max(slope - _dot(last_gradient, descent), 0) / last_slope
        dual_step, step = momentum * dual_step - gradient, momentum * step - descent
        change = logits_of(step)
        penalty = (_dot(duals, step), _dot(dual_step, step))
        length = _step_length(logits, change, targets, row_weights, *penalty)
        parameters += length * step
        duals += length * dual_step
        logits += length * change
        last_gradient, last_slope = gradient, slope
    return parameters[:-1].float(), parameters[-1].float()


def _step_length(
    logits: Tensor,
    change: Tensor,
    targets: Tensor,
    row_weights: Tensor,
    penalty_slope: float,
    penalty_bend: float,
) -> float:
    """Newton's step along a line, halved until the objective falls."""
    chances = logits.softmax(1)
    slope = _dot(row_weights * (chances - targets), change) + penalty_slope
    deviations = change - (chances * change).sum(1, keepdim=True)
    bend = _dot(row_weights * chances, deviations.square()) + max(penalty_bend, 1e-30)
    wanted = row_weights * targets
    before, length = _dot(wanted, logits.log_softmax(1)), -slope / bend
    for _ in range(60):
        gain = _dot(wanted, (logits + length * change).log_softmax(1)) - before
        if gain >= length * (penalty_slope + length * penalty_bend / 2):
            return length
        length /= 2
    return 0.0


def _dot(left: Tensor, right: Tensor) -> float:
    return float((left * right).sum())
