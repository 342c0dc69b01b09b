"""From the prior and the labels to the most probable weights of one softmax over all rules."""

import numpy as np
import torch
from scipy.linalg import helmert
from torch import Tensor

from rulec.head.labels import Labelled
from rulec.head.pool import Pool, centre, times
from rulec.head.prior import Covariance, Prior

_OFFSET_VARIANCE = 32.0
# The stated size of a component counts for this many observed effects.
_SIZE_CONFIDENCE = 4.0
_COLUMN_CONFIDENCE = 0.8
_SIZE_ROUNDS = 10
# Sizes are learnt on a balanced sample, because their cost is cubic in rows times classes.
_SIZE_LOGITS = 384
_SIZE_CELLS = 2**22
# The LLM wrote its rules with some labels in view, so the first few are partly counted already.
_SEEN = 4.0
_MOST_STEPS = 400
_TOLERANCE = 1e-6


def fit_posterior(prior: Prior, labelled: Labelled, pool: Pool, seed: int) -> tuple[Tensor, Tensor]:
    """Weights for rules centred on the pool, and each class's logit on the pool's mean row."""
    if not len(labelled):
        return prior.mean, torch.zeros(labelled.n_classes)
    features = torch.tensor(labelled.features, dtype=torch.float32).sub_(pool.means)
    targets = torch.eye(labelled.n_classes, dtype=torch.float64)[labelled.labels.tolist()]
    row_weights = torch.tensor(labelled.weights, dtype=torch.float64)[:, None]

    row_weights *= row_weights.sum() / (row_weights.sum() + _SEEN)
    logits = min(_SIZE_LOGITS, _SIZE_CELLS // prior.mean.numel())
    order = np.argsort(labelled.places_in_class(seed), kind="stable")
    sample = torch.tensor(order[: max(logits // (labelled.n_classes - 1), 1)])
    variances = _learn_variances(prior, features[sample], targets[sample], row_weights[sample])

    def covariance(weights: Tensor) -> Tensor:
        total = torch.zeros_like(weights)
        for component, variance in zip(prior.components, variances, strict=True):
            total.addcmul_(component.covariance(weights), variance[:, None])
        return total

    return _mode(prior.mean, covariance, features, targets, row_weights)


def _learn_variances(
    prior: Prior, features: Tensor, targets: Tensor, row_weights: Tensor
) -> Tensor:
    """How far the labels say each component really strays, by MacKay's evidence updates.

    Each round takes a Newton step on the rows' logits, then resizes the components under the
    Laplace approximation at that point. Logits are held as contrasts, one fewer than the classes.
    """
    n_rows, n_classes = targets.shape
    contrasts = torch.tensor(helmert(n_classes).T)
    probes = torch.einsum("ir,ck->ikrc", features, contrasts.float()).flatten(0, 1)
    responses = torch.stack([part.covariance(probes) for part in prior.components])
    probes = probes.flatten(1)
    is_local = torch.tensor([part.is_local for part in prior.components])[:, None]
    offsets = torch.eye(n_classes - 1).double().repeat(n_rows, n_rows) * _OFFSET_VARIANCE
    start = (probes @ prior.mean.flatten()).double()
    stated = torch.tensor([part.size**2 for part in prior.components])[:, None]

    def by_row(values: Tensor) -> Tensor:
        return values.unflatten(0, (n_rows, n_classes - 1))

    def by_group(values: Tensor) -> Tensor:
        return torch.bincount(prior.group, (values * is_local).sum(0))[prior.group]

    sizes, factors, logits = stated, torch.ones(len(prior.group)), torch.zeros_like(start)
    variances = sizes * factors
    for _ in range(_SIZE_ROUNDS):
        chances = (by_row(logits) @ contrasts.T).softmax(1)
        # A floor on the curvature keeps a confidently wrong row from throwing the step.
        bend = chances.diag_embed() - chances[:, :, None] * chances[:, None, :]
        bend = contrasts.T @ bend @ contrasts + 0.01 * torch.eye(n_classes - 1)
        pull = torch.linalg.solve(bend, (targets - chances) @ contrasts).flatten()
        noise = torch.block_diag(*bend.inverse() / row_weights[:, :, None].clamp(1e-9, 1e3))
        kernel = ((responses * variances[:, None, :, None]).sum(0).flatten(1) @ probes.T) + offsets
        precision = torch.linalg.inv(kernel + noise)
        duals = precision @ (logits + pull - start)
        logits = start + kernel @ duals
        pulled = (duals.float() @ probes).view_as(prior.mean)
        strayed = variances * torch.stack(
            [(part.covariance(pulled) * pulled).sum(1) for part in prior.components]
        )
        observed = variances * (responses * (precision.float() @ probes).view_as(responses[0])).sum(
            1
        ).sum(2)
        sizes = _resize(
            sizes,
            stated,
            strayed.sum(1, keepdim=True),
            observed.sum(1, keepdim=True),
            _SIZE_CONFIDENCE,
        )
        factors = _resize(factors, 1, by_group(strayed), by_group(observed), _COLUMN_CONFIDENCE)
        variances = sizes * torch.where(is_local, factors, 1)
    return variances


def _resize(
    variance: Tensor, stated: Tensor | float, strayed: Tensor, observed: Tensor, confidence: float
) -> Tensor:
    """The mean square of the effects that the labels determine, and of imaginary stated ones."""
    return (confidence * stated + variance * strayed.clamp(min=0)) / (
        confidence + observed.clamp(min=0)
    )


def _mode(
    mean: Tensor, covariance: Covariance, features: Tensor, targets: Tensor, row_weights: Tensor
) -> tuple[Tensor, Tensor]:
    """Conjugate gradients, preconditioned by the prior; each step is linear in rows and rules.

    The parameters are `start + spread(duals)`, with the offsets in the last row, so the prior's
    penalty and gradient need no inverse.
    """

    def spread(table: Tensor) -> Tensor:
        offsets = _OFFSET_VARIANCE * centre(table[-1:])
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
