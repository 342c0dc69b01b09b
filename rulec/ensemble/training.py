"""From proposed rules and labelled rows to a weighted ensemble."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulec.ensemble.formula import UNKNOWN_VALUES
from rulec.ensemble.weights import Ensemble, Member, MissingStrategy, Origin, Proposal, Term
from rulec.grammar.nodes import Condition
from rulec.grammar.schema import Schema
from rulec.head.imputation import Imputer
from rulec.head.labels import Labelled

Head = Literal["default", "paper", "equal"]
DEFAULT_MISSING: MissingStrategy = "half"
# Enough to know how often rules hold together to within a hundredth.
_POOL_ROWS = 3000
_LARGEST_MEAN_WEIGHT = 5


@dataclass(frozen=True)
class Evidence:
    """What training may look at. Both frames are conformed to the schema."""

    schema: Schema
    n_classes: int
    labelled: pl.DataFrame
    labels: NDArray[np.integer]
    row_weights: NDArray[np.floating]
    """A weight of two acts as a repeated row, and zero as an absent one."""
    pool: pl.DataFrame
    """A sample of labelled and unlabelled rows, which shows how often rules hold."""
    truth: Callable[[Sequence[Condition], pl.DataFrame], NDArray[np.float32]]
    """Rows by rules, with NaN for unknown."""


@dataclass(frozen=True)
class Training:
    head: Head = "default"
    missing: MissingStrategy = DEFAULT_MISSING
    add_rules: bool = True
    """If false, only the proposed rules are used, each for the class that it was written for."""
    base_rate: tuple[float, ...] | None = None
    """The share of each class where the model will be used, if not as among the labels."""
    seed: int = 0


def train(
    proposals: Sequence[Sequence[Proposal]], evidence: Evidence, settings: Training
) -> Ensemble:
    """Weighs the rules, given as one list per member. The same input gives the same result."""
    evidence = _merge_repeated_rows(evidence)
    if evidence.pool.height > _POOL_ROWS:
        rows = np.random.default_rng(settings.seed).permutation(evidence.pool.height)
        evidence = replace(evidence, pool=evidence.pool[rows[:_POOL_ROWS]])
    members = [_distinct(member) for member in proposals if member] or [[]]
    fit = _fit_scorecard if settings.head == "default" else _fit_members
    table, fitted = fit(members, evidence, settings)
    if settings.base_rate is not None:
        shift = np.log(settings.base_rate) - np.log(table.labelled.class_shares)
        fitted = [
            member.model_copy(update={"offsets": tuple((shift + member.offsets).tolist())})
            for member in fitted
        ]
    return _assemble(fitted, table)


def _merge_repeated_rows(evidence: Evidence) -> Evidence:
    """Sorted, distinct rows with summed weights, so that no copy of a row validates another."""
    present = np.flatnonzero(evidence.row_weights > 0)
    keys = np.asarray(evidence.labels, dtype=np.int64)[present]
    if len(present) and evidence.labelled.width:
        ranks = evidence.labelled[present].to_struct().rank("dense").to_numpy()
        keys = keys + evidence.n_classes * ranks.astype(np.int64)
    distinct, first, group = np.unique(keys, return_index=True, return_inverse=True)
    return replace(
        evidence,
        labelled=evidence.labelled[present[first]],
        labels=distinct % evidence.n_classes,
        row_weights=np.bincount(group, _as_counts(evidence.row_weights[present])).astype(float),
    )


def _as_counts(weights: NDArray[np.floating]) -> NDArray[np.floating]:
    """Shares that sum to one, or amounts of money, say which rows matter and not how many exist."""
    if not len(weights) or 1 <= weights.mean() <= _LARGEST_MEAN_WEIGHT:
        return weights
    relative = weights / weights.max()
    return np.asarray(relative / relative.mean())


def _distinct(member: Sequence[Proposal]) -> list[Proposal]:
    """A rule listed twice for a class counts once, at its greater strength."""
    kept: dict[tuple[Condition, int], Proposal] = {}
    for proposal in member:
        key = (proposal.condition, proposal.label)
        if key not in kept or proposal.strength > kept[key].strength:
            kept[key] = proposal
    return list(kept.values())


class _RuleTable:
    """The rules' results on the labelled rows and the pool, with the unknown ones filled in."""

    def __init__(
        self, rules: Sequence[Condition], evidence: Evidence, missing: MissingStrategy
    ) -> None:
        self.rules, self.missing, self._evidence = rules, missing, evidence
        self.imputer = Imputer.fit(self._truth(evidence.pool)) if missing == "impute" else None
        features = self.features(evidence.labelled)
        self.labelled = Labelled(
            features, evidence.labels, evidence.row_weights, evidence.n_classes
        )

    def features(self, frame: pl.DataFrame) -> NDArray[np.floating]:
        truth = self._truth(frame)
        if self.imputer is not None:
            return self.imputer.fill(truth)
        return np.where(np.isnan(truth), UNKNOWN_VALUES[self.missing], truth)

    def _truth(self, frame: pl.DataFrame) -> NDArray[np.float32]:
        if self.rules and frame.height:
            return self._evidence.truth(self.rules, frame)
        return np.zeros((frame.height, len(self.rules)), dtype=np.float32)


def _fit_scorecard(
    members: Sequence[Sequence[Proposal]], evidence: Evidence, settings: Training
) -> tuple[_RuleTable, list[Member]]:
    """The default head. It pools the members' log odds, which leaves a single member."""
    from rulec.ensemble.catalogue import Catalogue
    from rulec.head.scorecard import fit_scorecard

    schema = evidence.schema if settings.add_rules else Schema(columns=())
    catalogue = Catalogue(members, schema, evidence.pool, float(evidence.row_weights.sum()))
    table = _RuleTable(catalogue.rules, evidence, settings.missing)
    if not catalogue.rules:
        offsets = np.log(table.labelled.class_shares)
        return table, [Member(terms=(), offsets=tuple(offsets.tolist()), share=1)]
    has_labels = len(table.labelled) > 0
    weights, offsets = fit_scorecard(
        catalogue.votes(),
        catalogue.kinship(),
        table.labelled,
        table.features(evidence.pool),
        preference=catalogue.preference(evidence.n_classes, settings.add_rules, has_labels),
        shorten=settings.add_rules,
        seed=settings.seed,
    )
    terms = tuple(
        _term(rule, label, weights[rule, label], catalogue.origin(rule, label))
        for rule, label in np.argwhere(weights).tolist()
    )
    return table, [Member(terms=terms, offsets=tuple(offsets.round(6).tolist()), share=1)]


def _fit_members(
    members: Sequence[Sequence[Proposal]], evidence: Evidence, settings: Training
) -> tuple[_RuleTable, list[Member]]:
    """The paper's head, or its starting point: one softmax per member, averaged equally."""
    from rulec.head.paper import equal_weights, fit_paper

    rules = list(dict.fromkeys(rule.condition for member in members for rule in member))
    table = _RuleTable(rules, evidence, settings.missing)
    labelled = table.labelled
    index = {rule: place for place, rule in enumerate(rules)}
    classes = range(labelled.n_classes)
    grouped = [[[p for p in member if p.label == c] for c in classes] for member in members]
    layout = [[[index[p.condition] for p in group] for group in member] for member in grouped]
    if settings.head == "equal":
        weights = equal_weights(layout)
    else:
        weights = fit_paper(layout, labelled, settings.seed)
    return table, [
        Member(
            terms=tuple(
                _term(index[proposal.condition], proposal.label, weight, proposal.origin)
                for group, row in zip(member, by_class, strict=True)
                for proposal, weight in zip(group, row, strict=False)
                if weight > 0
            ),
            offsets=(0.0,) * labelled.n_classes,
            share=1 / len(members),
        )
        for member, by_class in zip(grouped, weights, strict=True)
    ]


def _term(rule: int, label: int, weight: float, origin: Origin) -> Term:
    return Term(rule=rule, label=label, weight=float(f"{weight:.6g}"), origin=origin)


def _assemble(members: Sequence[Member], table: _RuleTable) -> Ensemble:
    """Keeps the rules that some term uses, and renumbers them."""
    used = sorted({term.rule for member in members for term in member.terms})
    place = {rule: new for new, rule in enumerate(used)}

    def renumbered(member: Member) -> Member:
        terms = tuple(term.model_copy(update={"rule": place[term.rule]}) for term in member.terms)
        return member.model_copy(update={"terms": terms})

    return Ensemble(
        rules=tuple(table.rules[rule] for rule in used),
        members=tuple(map(renumbered, members)),
        missing=table.missing,
        imputer=table.imputer.select(used) if table.imputer else None,
    )
