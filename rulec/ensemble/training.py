"""From proposed rules and labelled rows to a weighted ensemble."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulec.ensemble.weights import Ensemble, Member, MissingStrategy, Origin, Proposal, Term
from rulec.errors import DataError
from rulec.grammar.nodes import Condition
from rulec.grammar.schema import Schema
from rulec.head.imputation import Imputer
from rulec.head.labels import Labelled

Head = Literal["default", "paper", "equal"]
DEFAULT_MISSING: MissingStrategy = "half"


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
    _check(evidence, settings)
    evidence = _merge_repeated_rows(evidence)
    members = [_distinct(member) for member in proposals if member] or [[]]
    rules = list(dict.fromkeys(rule.condition for member in members for rule in member))
    imputer = None
    if settings.missing == "impute":
        imputer = Imputer.fit(_truth(rules, evidence.pool, evidence))
    features = _fill(_truth(rules, evidence.labelled, evidence), settings.missing, imputer)
    labelled = Labelled(features, evidence.labels, evidence.row_weights, evidence.n_classes)
    fitted = _fit_members(members, rules, labelled, settings)
    if settings.base_rate is not None:
        shift = np.log(settings.base_rate) - np.log(labelled.class_shares)
        fitted = [
            member.model_copy(update={"offsets": tuple((shift + member.offsets).tolist())})
            for member in fitted
        ]
    return _assemble(fitted, rules, settings.missing, imputer)


def _check(evidence: Evidence, settings: Training) -> None:
    for name, options in (("head", get_args(Head)), ("missing", get_args(MissingStrategy))):
        if (value := getattr(settings, name)) not in options:
            raise DataError(f"{name} must be one of {', '.join(options)}, not {value!r}")
    if not (np.isfinite(evidence.row_weights) & (evidence.row_weights >= 0)).all():
        raise DataError("class and sample weights must be finite and not negative")
    rates = settings.base_rate
    if rates is not None and (
        len(rates) != evidence.n_classes or not all(0 < rate < 1 for rate in rates)
    ):
        raise DataError(
            f"the base rate needs a share between 0 and 1 for each of {evidence.n_classes} classes"
        )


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
        row_weights=np.bincount(group, evidence.row_weights[present]).astype(np.float64),
    )


def _distinct(member: Sequence[Proposal]) -> list[Proposal]:
    """A rule listed twice for a class counts once, at its greater strength."""
    kept: dict[tuple[Condition, int], Proposal] = {}
    for proposal in member:
        key = (proposal.condition, proposal.label)
        if key not in kept or proposal.strength > kept[key].strength:
            kept[key] = proposal
    return list(kept.values())


def _truth(
    rules: Sequence[Condition], frame: pl.DataFrame, evidence: Evidence
) -> NDArray[np.float32]:
    if rules and frame.height:
        return evidence.truth(rules, frame)
    return np.zeros((frame.height, len(rules)), dtype=np.float32)


def _fill(
    truth: NDArray[np.floating], missing: MissingStrategy, imputer: Imputer | None
) -> NDArray[np.floating]:
    if imputer is not None:
        return imputer.fill(truth)
    return np.where(np.isnan(truth), 0.5 if missing == "half" else 0.0, truth)


def _fit_members(
    members: Sequence[Sequence[Proposal]],
    rules: Sequence[Condition],
    labelled: Labelled,
    settings: Training,
) -> list[Member]:
    from rulec.head.paper import equal_weights, fit_paper

    index = {rule: place for place, rule in enumerate(rules)}
    classes = range(labelled.n_classes)
    grouped = [[[p for p in member if p.label == c] for c in classes] for member in members]
    layout = [[[index[p.condition] for p in group] for group in member] for member in grouped]
    if settings.head == "equal":
        weights = equal_weights(layout)
    else:
        weights = fit_paper(layout, labelled, settings.seed)
    return [
        Member(
            terms=tuple(
                _term(index[proposal.condition], proposal.label, weight, proposal.origin)
                for group, row in zip(member, table, strict=True)
                for proposal, weight in zip(group, row, strict=False)
                if weight > 0
            ),
            offsets=(0.0,) * labelled.n_classes,
            share=1 / len(members),
        )
        for member, table in zip(grouped, weights, strict=True)
    ]


def _term(rule: int, label: int, weight: float, origin: Origin) -> Term:
    return Term(rule=rule, label=label, weight=float(f"{weight:.6g}"), origin=origin)


def _assemble(
    members: Sequence[Member],
    rules: Sequence[Condition],
    missing: MissingStrategy,
    imputer: Imputer | None,
) -> Ensemble:
    """Keeps the rules that some term uses, and renumbers them."""
    used = sorted({term.rule for member in members for term in member.terms})
    place = {rule: new for new, rule in enumerate(used)}

    def renumbered(member: Member) -> Member:
        terms = tuple(term.model_copy(update={"rule": place[term.rule]}) for term in member.terms)
        return member.model_copy(update={"terms": terms})

    return Ensemble(
        rules=tuple(rules[rule] for rule in used),
        members=tuple(map(renumbered, members)),
        missing=missing,
        imputer=imputer.select(used) if imputer else None,
    )
