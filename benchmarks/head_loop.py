"""The paper's head written the plain way: one torch model per member and fold.

It is the yardstick for the batched head's speed, and the tests hold the two to the same weights.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn.functional import cross_entropy

from rulec.head.labels import Labelled
from rulec.head.paper import EPOCHS, LEARNING_RATE, TIE, Layout, assign_folds, equal_weights


def fit_by_loop(layout: Layout, labelled: Labelled, seed: int) -> NDArray[np.floating]:
    """What `fit_paper` gives, where every class has two labels or more."""
    folds = torch.from_numpy(assign_folds(labelled, seed))
    fitted = equal_weights(layout)
    for member, table in zip(layout, fitted, strict=True):
        features = [torch.tensor(labelled.features[:, rules]).float() for rules in member]
        errors = sum(
            _descend(features, labelled, folds == fold, EPOCHS)[1] for fold in folds.unique()
        )
        best = np.argmax(errors <= np.min(errors) + labelled.weights.min())
        weights, _ = _descend(features, labelled, folds < 0, int(best))
        for row, trained in zip(table, weights, strict=True):
            row[: len(trained)] = trained.detach().numpy()
    return fitted


def _descend(
    features: list[torch.Tensor], labelled: Labelled, held_out: torch.Tensor, epochs: int
) -> tuple[list[torch.Tensor], NDArray[np.floating]]:
    """The final weights, and the held-out errors before training and after each epoch."""
    labels, row_weights = torch.tensor(labelled.labels), torch.tensor(labelled.weights).float()
    training = row_weights * ~held_out / row_weights[~held_out].sum()
    validation = row_weights * held_out
    weights = [(torch.ones(z.shape[1]) / z.shape[1]).requires_grad_() for z in features]
    optimiser = torch.optim.Adam(weights, lr=LEARNING_RATE)
    history = []
    for epoch in range(epochs + 1):
        logits = torch.stack([z @ w for z, w in zip(features, weights, strict=True)], dim=1)
        losses = cross_entropy(logits, labels, reduction="none")
        best = logits.detach().softmax(1).topk(2)
        wrong = (best.indices[:, 0] != labels) | (-best.values.diff()[:, 0] <= TIE)
        history.append(float(validation[wrong].sum()))
        if epoch < epochs:
            optimiser.zero_grad()
            (losses @ training).backward()
            optimiser.step()
            for weight in weights:
                weight.detach().clamp_(min=0)
    return weights, np.array(history)
