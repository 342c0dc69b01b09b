"""FeatLLM's head: the bias-free softmax of its equation 2, every member and fold in one batch."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from rulec.head.labels import Labelled

EPOCHS = 200
LEARNING_RATE = 0.01
TIE = 1e-5
_DECAY, _SQUARE_DECAY, _EPSILON = 0.9, 0.999, 1e-8
# Errors are counted for many epochs at once, as far as this many numbers allow.
_HISTORY_SIZE = 2**20

Layout = Sequence[Sequence[Sequence[int]]]
"""For each member and class, the feature columns that hold its rules."""


def equal_weights(layout: Layout) -> NDArray[np.floating]:
    """Members by classes by rules, summing to one per class. Short lists are padded with zeros."""
    counts = np.array([[len(rules) for rules in member] for member in layout])[:, :, None]
    return np.asarray((np.arange(max(counts.max(), 1)) < counts) / counts.clip(min=1))


def assign_folds(labelled: Labelled, seed: int) -> NDArray[np.integer]:
    """Stratified folds, two or four. A class's only row gets -1: it is never held out."""
    counts = np.bincount(labelled.labels, minlength=labelled.n_classes)
    n_folds = 4 if counts[counts > 1].min(initial=4) >= 4 else 2
    return np.where(counts[labelled.labels] > 1, labelled.places_in_class(seed) % n_folds, -1)


@torch.inference_mode()
def fit_paper(layout: Layout, labelled: Labelled, seed: int) -> NDArray[np.floating]:
    """Weights shaped like `equal_weights`, trained on all rows up to each member's best epoch.

    That is the first epoch within one row of the fewest held-out errors over all folds together,
    so no single row decides it. With one label per class nothing can be held out, and it is the
    first to get every label right.
    """
    start = equal_weights(layout)
    if not len(labelled):
        return start
    folds = torch.from_numpy(assign_folds(labelled, seed))
    # One run per fold, and a last one that holds nothing out.
    held_out = folds == torch.arange(int(folds.max()) + 2)[:, None]
    row_weights = torch.tensor(labelled.weights / labelled.weights.max(), dtype=torch.float32)
    targets = torch.eye(labelled.n_classes)[labelled.labels.tolist()].T[:, None, :]
    judged = (held_out * row_weights if len(held_out) > 1 else row_weights).flatten().double()
    features = _gather(layout, labelled, start.shape[2])

    # Filled in place: small tensors kept between large temporary ones would fragment the heap.
    error, weights = torch.empty(EPOCHS + 1, len(layout)), torch.empty(EPOCHS + 1, *start.shape)
    for epochs, chances, trained in _descend(features, targets, ~held_out * row_weights, start):
        wrong = (chances * targets).sum(2) <= (chances * (1 - targets)).amax(2) + TIE
        error[epochs] = wrong.flatten(2).double() @ judged
        weights[epochs] = trained[:, :, :, -1]
    is_best = error <= (error.amin(0) + 1.001 * row_weights.min() if len(held_out) > 1 else 0)
    is_best[-1] = True
    return weights[is_best.byte().argmax(0), torch.arange(len(layout))].double().numpy()


def _gather(layout: Layout, labelled: Labelled, width: int) -> Tensor:
    """(Members times classes) by rules by rows. Padding is never true, so it never learns."""
    padded = np.pad(labelled.features.T, ((0, 1), (0, 0)))
    columns = [[*rules, *[-1] * (width - len(rules))] for member in layout for rules in member]
    return torch.from_numpy(padded[np.array(columns)]).float()


def _descend(
    features: Tensor, targets: Tensor, row_weights: Tensor, start: NDArray[np.floating]
) -> Iterator[tuple[slice, Tensor, Tensor]]:
    """Projected Adam on the mean cross-entropy, from epoch zero to the last.

    Yields spans of epochs with their probabilities (epoch, member, class, run, row) and weights
    (epoch, member, class, run, rule), which the next span overwrites. The gradient is written out:
    on tensors this small, autograd and `torch.optim` cost several times the arithmetic.
    """
    n_members, n_classes, width = start.shape
    n_runs, n_rows = row_weights.shape
    row_shares = row_weights / row_weights.sum(1, keepdim=True).clamp(min=1e-30)
    pull = -targets * row_shares
    by_row = features.transpose(1, 2).contiguous()

    logits = torch.empty(n_members, n_classes, n_runs, n_rows)
    flat = logits.flatten(0, 1)
    block = min(EPOCHS + 1, max(1, _HISTORY_SIZE // logits.numel()))
    chances = torch.empty(block, *logits.shape)
    history = torch.empty(block, n_members * n_classes, n_runs, width)
    weights = torch.from_numpy(start).float().view(-1, 1, width).repeat(1, n_runs, 1)
    gradient, mean, square, spread = torch.zeros(4, *weights.shape)
    slots = list(zip(chances, history, strict=True))

    for epoch in range(EPOCHS + 1):
        slot = epoch % block
        chance, kept = slots[slot]
        torch.clamp(weights, min=0, out=kept)
        torch.bmm(kept, features, out=flat)
        torch.softmax(logits, 1, out=chance)
        torch.addcmul(pull, chance, row_shares, out=logits)
        torch.bmm(flat, by_row, out=gradient)
        mean.lerp_(gradient, 1 - _DECAY)
        square.lerp_(gradient.square_(), 1 - _SQUARE_DECAY)
        correction = (1 - _SQUARE_DECAY ** (epoch + 1)) ** 0.5
        torch.sqrt(square, out=spread).add_(_EPSILON * correction)
        step = LEARNING_RATE * correction / (1 - _DECAY ** (epoch + 1))
        torch.addcdiv(kept, mean, spread, value=-step, out=weights)
        if slot == block - 1 or epoch == EPOCHS:
            trained = history[: slot + 1].unflatten(1, (n_members, n_classes))
            yield slice(epoch - slot, epoch + 1), chances[: slot + 1], trained
