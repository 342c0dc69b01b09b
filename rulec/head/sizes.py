"""How far the labels say each part of the prior really strays, by MacKay's evidence updates."""

import torch
from scipy.linalg import helmert
from torch import Tensor

from rulec.head.prior import OFFSET_VARIANCE, Prior

# How many observed effects a stated size counts for. A column's is low, because a few columns
# carry most of a table's signal.
_COMPONENT_CONFIDENCE, _COLUMN_CONFIDENCE = 4.0, 0.8
_ROUNDS = 10
_MOST_LOGITS = 384
_MOST_CELLS = 2**22
# Keeps a confidently wrong row from throwing a Newton step.
_LEAST_CURVATURE = 0.01


def affordable_rows(prior: Prior) -> int:
    """The most rows to give `learn_variances`, whose cost is cubic in rows times classes."""
    logits = min(_MOST_LOGITS, _MOST_CELLS // prior.mean.numel())
    return max(logits // (prior.mean.shape[1] - 1), 1)


def learn_variances(prior: Prior, features: Tensor, targets: Tensor, row_weights: Tensor) -> Tensor:
    """Components by rules: a component's variance, times its group's factor if it is local.

    Each round takes a Newton step on the rows' logits, then resizes everything under the Laplace
    approximation at that point. Logits are held as contrasts, one fewer than the classes.
    """
    n_rows, n_classes = targets.shape
    contrasts = torch.tensor(helmert(n_classes).T)
    # A probe is the table that reads one contrast of one row off the weights.
    probes = torch.einsum("ir,ck->ikrc", features, contrasts.float()).flatten(0, 1)
    responses = torch.stack([part.covariance(probes) for part in prior.components])
    probes = probes.flatten(1)
    offsets = OFFSET_VARIANCE * torch.eye(n_classes - 1).double().repeat(n_rows, n_rows)
    start = (probes @ prior.mean.flatten()).double()
    stated = torch.tensor([[part.size**2] for part in prior.components])
    is_local = torch.tensor([[part.is_local] for part in prior.components])

    sizes, factors, logits = stated, torch.ones(len(prior.group)), torch.zeros_like(start)
    variances = sizes * factors
    for _ in range(_ROUNDS):
        readings, noise = _linearise(logits.view(n_rows, -1), contrasts, targets, row_weights)
        kernel = (responses * variances[:, None, :, None]).sum(0).flatten(1) @ probes.T + offsets
        precision = torch.linalg.inv(kernel + noise)
        duals = precision @ (readings - start)
        logits = start + kernel @ duals

        # By component and rule: the squared effect found, and how much of an effect could be seen.
        pull = (duals.float() @ probes).view_as(prior.mean)
        found = torch.stack([part.covariance(pull) * pull for part in prior.components])
        visible = (responses * (precision.float() @ probes).view_as(responses[0])).sum(1)
        effects = variances * torch.stack([found, visible]).sum(-1)
        by_group = torch.zeros(2, len(factors)).index_add_(
            1, prior.group, (effects * is_local).sum(1)
        )
        sizes = _resize(sizes, stated, effects.sum(2, keepdim=True), _COMPONENT_CONFIDENCE)
        factors = _resize(factors, 1, by_group[:, prior.group], _COLUMN_CONFIDENCE)
        variances = sizes * torch.where(is_local, factors, 1)
    return variances


def _linearise(
    logits: Tensor, contrasts: Tensor, targets: Tensor, row_weights: Tensor
) -> tuple[Tensor, Tensor]:
    """The labels as Gaussian readings of the logits near these, with the readings' covariance."""
    chances = (logits @ contrasts.T).softmax(1)
    curvature = chances.diag_embed() - chances[:, :, None] * chances[:, None, :]
    curvature = contrasts.T @ curvature @ contrasts + _LEAST_CURVATURE * torch.eye(logits.shape[1])
    readings = logits + torch.linalg.solve(curvature, (targets - chances) @ contrasts)
    noise = curvature.inverse() / row_weights[:, :, None].clamp(1e-9, 1e3)
    return readings.flatten(), torch.block_diag(*noise)


def _resize(variance: Tensor, stated: Tensor | float, effects: Tensor, confidence: float) -> Tensor:
    """The mean square of the effects seen, together with imaginary ones of the stated size."""
    found, visible = effects.clamp(min=0).unbind()
    return (confidence * stated + variance * found) / (confidence + visible)
