"""The default head: posterior weights, restated as a short list of non-negative terms."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from rulec.head.labels import Labelled
from rulec.head.pool import Pool, centre
from rulec.head.posterior import fit_posterior
from rulec.head.prior import Kinship, Votes, build_prior

_LEFT_UNEXPLAINED = 0.005
_MOST_TERMS, _TERMS_PER_CLASS = 400, 12


@torch.inference_mode()
def fit_scorecard(
    votes: Votes,
    kinship: Kinship,
    labelled: Labelled,
    pool_features: NDArray[np.floating],
    *,
    preference: NDArray[np.floating],
    shorten: bool,
    seed: int,
) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """Non-negative weights, rules by classes, and one offset per class. See `restate`."""
    pool = Pool(pool_features)
    prior = build_prior(votes, kinship, pool, labelled.n_classes)
    signed, mean_logits = fit_posterior(prior, labelled, pool, seed)
    weights = restate(signed, pool, torch.tensor(preference).float(), shorten)
    return weights.double().numpy(), centre(mean_logits - pool.means @ weights).double().numpy()


def restate(weights: Tensor, pool: Pool, preference: Tensor, shorten: bool) -> Tensor:
    """Rules by classes, non-negative, and zero wherever `preference` is.

    With `shorten`, terms are taken one by one until they explain nearly all of the logits'
    variance. `preference` multiplies a term's merit, which settles the choice among near equals.
    """
    n_classes = weights.shape[1]
    wanted = pool.covary(centre(weights))
    if shorten:
        terms = _choose(wanted, float((wanted * weights).sum()), pool, preference)
    else:
        terms = preference.flatten().nonzero()[:, 0]
    rules, labels = terms // n_classes, terms % n_classes
    deviations = pool.deviations[rules]
    overlap = (deviations @ deviations.T).double() + pool.ridge * (rules[:, None] == rules)
    overlap *= centre(torch.eye(n_classes).double())[labels][:, labels]
    restated = torch.zeros_like(weights)
    restated[rules, labels] = _solve_non_negative(overlap, wanted[rules, labels].double()).float()
    return restated


def _choose(wanted: Tensor, unexplained: float, pool: Pool, preference: Tensor) -> Tensor:
    """Forward selection by least squares, as a pivoted Cholesky factorisation over the terms."""
    contrast = centre(torch.eye(wanted.shape[1]))
    tolerance = max(_LEFT_UNEXPLAINED * unexplained, 0)
    residual, preference = wanted.flatten().clone(), preference.flatten()
    novelty = torch.outer(pool.variances, contrast.diagonal()).flatten()
    # Where the pool is large enough to tell, a rule that matches a chosen one on it is a copy.
    least_novelty = (0.05 * novelty).clamp(max=2 * pool.ridge)
    factor = torch.empty(max(_MOST_TERMS, _TERMS_PER_CLASS * len(contrast)), len(residual))
    chosen: list[int] = []
    while len(chosen) < len(factor) and unexplained > tolerance:
        gains = torch.where(novelty > least_novelty, residual.clamp(min=0).square() / novelty, 0)
        term = int((gains * preference).argmax())
        if gains[term] * preference[term] <= 0.01 * tolerance:
            break
        rule, label = divmod(term, len(contrast))
        covariances = pool.deviations @ pool.deviations[rule]
        covariances[rule] += pool.ridge
        done, norm = factor[: len(chosen)], novelty[term].sqrt()
        row = (torch.outer(covariances, contrast[label]).flatten() - done[:, term] @ done) / norm
        residual -= row * (residual[term] / norm)
        novelty -= row.square()
        unexplained -= float(gains[term])
        factor[len(chosen)] = row
        chosen.append(term)
    return torch.tensor(chosen, dtype=torch.int64)


def _solve_non_negative(overlap: Tensor, wanted: Tensor) -> Tensor:
    """Least squares from its normal equations, dropping terms until none is negative."""
    # Keeps the system solvable when one rule is listed for every class.
    overlap = overlap + 1e-5 * overlap.diagonal().diag()
    kept = torch.arange(len(wanted))
    while True:
        weights = torch.linalg.solve(overlap[kept][:, kept], wanted[kept])
        if (weights >= 0).all():
            return torch.zeros_like(wanted).index_put_((kept,), weights)
        # Only the worst go at once, since the others may recover without them.
        kept = kept[weights > weights.min() / 2]
