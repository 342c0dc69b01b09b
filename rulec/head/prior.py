"""What to believe about the weights before seeing a label: a Gaussian built from the proposals.

Weights are rules by classes. Every size below is a standard deviation of log odds on the pool.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import sparray
from torch import Tensor

from rulec.head.pool import Pool, centre, times

# Wide, so that the labels alone say how common each class is.
OFFSET_VARIANCE = 32.0
_MEAN_SIZE = 1.4
_USUAL_STRENGTH = 3.0
_RARITY_POWER, _RARITY_FLOOR = 0.4, 0.01
_COIN_VARIANCE = 0.25
_CLASS_LIKENESS = 0.5
_TINY = 1e-12

Covariance = Callable[[Tensor], Tensor]
"""Multiplies a batch of weight tables by a covariance matrix, which is never formed."""


@dataclass(frozen=True)
class Votes:
    """The proposals, one entry each."""

    member: NDArray[np.integer]
    rule: NDArray[np.integer]
    label: NDArray[np.integer]
    strength: NDArray[np.floating]
    emphasis: NDArray[np.floating]
    """Shifts weight between proposals without changing how far they are trusted as a whole."""


@dataclass(frozen=True)
class Kinship:
    """How the rules are related, one entry or row each."""

    group: NDArray[np.integer]
    """Equal, and counted from zero, for rules that read the same columns."""
    blur: sparray
    """Rules by rules: column j spreads a vote for rule j over itself and nearby thresholds."""
    trend: NDArray[np.floating]
    """Weights that draw a column's plain effect: a steady rise, or one category's lift."""
    trend_group: NDArray[np.integer]
    """Equal, and below the number of rules, for the rules that draw one trend together."""
    room: NDArray[np.floating]
    """The relative variance of a weight that nobody proposed."""


@dataclass(frozen=True)
class Component:
    """One way in which the true weights may differ from the mean."""

    covariance: Covariance
    size: float
    is_local: bool = False
    """Whether it ties no two groups of rules together, so that each may have its own size."""


@dataclass(frozen=True)
class Prior:
    mean: Tensor
    components: tuple[Component, ...]
    group: Tensor
    """As in `Kinship`."""


def build_prior(votes: Votes, kinship: Kinship, pool: Pool, n_classes: int) -> Prior:
    group = torch.tensor(kinship.group)
    groups = group.argsort(stable=True).split(group.bincount().tolist())
    members = _member_weights(votes, kinship, groups, pool, n_classes)
    # Members that disagree cancel out here, so they leave a weaker prior.
    consensus = members.mean(0)
    dissent = members - consensus
    column_variance = sum(pool.variance(consensus, rules) for rules in groups)
    by_column = consensus / math.sqrt(column_variance + _TINY)
    likeness = _class_likeness(consensus, pool)
    trend_group = torch.tensor(kinship.trend_group)
    trend = torch.tensor(kinship.trend).float()[:, None]
    drawn = _sum_by(trend_group, trend * pool.deviations)
    trend /= (drawn.square().sum() + pool.ridge * trend.square().sum() + _TINY).sqrt()
    room = (
        _share(torch.tensor(kinship.room).float(), pool) + _share(consensus.norm(dim=1), pool) / 3
    )

    def column_scales(weights: Tensor) -> Tensor:
        return (
            by_column * _sum_by(group, (by_column * weights).sum(-1, keepdim=True))[..., group, :]
        )

    def trends(weights: Tensor) -> Tensor:
        return trend * _sum_by(trend_group, trend * weights)[..., trend_group, :] @ likeness

    def single_rules(weights: Tensor) -> Tensor:
        return room[:, None] * weights @ likeness

    typical_strength = float(np.square(votes.strength).sum() / (votes.strength.sum() + _TINY))
    return Prior(
        mean=_MEAN_SIZE * min(typical_strength / _USUAL_STRENGTH, 1) * consensus,
        components=(
            Component(_along(consensus[None]), 0.35),
            Component(_along(dissent / len(members) ** 0.5), 0.7),
            Component(column_scales, 0.5, is_local=True),
            Component(trends, 0.8, is_local=True),
            Component(single_rules, 0.5, is_local=True),
        ),
        group=group,
    )


def _along(directions: Tensor) -> Covariance:
    """Each of these weight tables may be added in an unknown amount."""
    flat = directions.flatten(1)
    return lambda weights: (weights.flatten(-2) @ flat.T @ flat).view_as(weights)


def _member_weights(
    votes: Votes, kinship: Kinship, groups: tuple[Tensor, ...], pool: Pool, n_classes: int
) -> Tensor:
    """Members by rules by classes, scaled so that the average member has size one."""
    variances = pool.variances.numpy()[votes.rule]
    # A rule that seldom holds says more when it does; one that the pool never tests earns nothing.
    variances = np.where(variances > 1.001 * pool.ridge, variances, _COIN_VARIANCE)
    weights = votes.strength * votes.emphasis / (variances + _RARITY_FLOOR) ** _RARITY_POWER
    tables = np.zeros((len(kinship.group), votes.member.max(initial=0) + 1, n_classes))
    np.add.at(tables, (votes.rule, votes.member, votes.label), weights)
    agreement = _agreement(centre(torch.tensor(tables.sum(1)).float()), groups, pool)
    tables *= agreement.exp().numpy()[:, None, :]
    blurred = (kinship.blur @ tables.reshape(len(tables), -1)).reshape(tables.shape)
    members = centre(torch.tensor(blurred).float().transpose(0, 1).contiguous())
    variance = np.mean([pool.variance(member, member.any(1)) for member in members])
    return members.div_((float(variance) + _TINY) ** 0.5)


def _agreement(weights: Tensor, groups: tuple[Tensor, ...], pool: Pool) -> Tensor:
    """The correlation of each rule with what the rules on other columns say of each class."""
    logits = times(pool.deviations.T, weights)
    correlations = torch.zeros_like(weights)
    floor = pool.ridge * weights.square().sum(0) + _TINY
    for rules in groups:
        deviations = pool.deviations[rules]
        others = logits - times(deviations.T, weights[rules])
        correlations[rules] = times(deviations, others) / (others.square().sum(0) + floor).sqrt()
    return correlations / pool.variances.sqrt()[:, None]


def _sum_by(group: Tensor, values: Tensor) -> Tensor:
    return torch.zeros_like(values).index_add_(-2, group, values)


def _share(variances: Tensor, pool: Pool) -> Tensor:
    """Rescales the variances of independent weights so that together they have size one."""
    return variances / (variances @ pool.variances + _TINY)


def _class_likeness(consensus: Tensor, pool: Pool) -> Tensor:
    """Classes by classes. Classes that the proposals treat alike probably are, as with grades."""
    unrelated = centre(torch.eye(consensus.shape[1])) / 2
    related = consensus.T @ pool.covary(consensus) / (pool.variance(consensus) + _TINY)
    return unrelated.lerp(related, _CLASS_LIKENESS)
