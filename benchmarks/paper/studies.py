"""The experiments. Each names its variants for a trial; a variant runs only if it is not stored."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, get_args

import numpy as np
import polars as pl

from benchmarks.common import load_task
from benchmarks.paper.baselines import GRIDS, score_baseline
from benchmarks.paper.rule_quality import rule_quality
from benchmarks.paper.store import Metrics
from benchmarks.paper.trial import Trial
from rulec.ensemble.weights import MissingStrategy

SHOTS = (4, 8, 16, 32, 64)
MANY_LABELS = (256, 1024)
_HEADS = ("default", "paper")
_SINGLE_MEMBERS = 3

Variants = Iterator[tuple[str, Callable[[], Metrics]]]


@dataclass(frozen=True)
class Study:
    variants: Callable[[Trial], Variants]
    shots: tuple[int, ...]
    needs_llm: bool = True


def studies(grid_sample: int | None) -> dict[str, Study]:
    return {
        "heads": Study(_heads, (0, *SHOTS, *MANY_LABELS)),
        "baselines": Study(partial(_baselines, grid_sample), (*SHOTS, *MANY_LABELS), False),
        "members": Study(_members, (16,)),
        "rules": Study(_rules, (16,)),
        "prompts": Study(_prompts, (4, 16)),
        "irrelevant": Study(_irrelevant, (8,)),
        "flipped": Study(_flipped, (4, 16, 64)),
        "wrong-members": Study(_wrong_members, (0, 16, 64, 256)),
        "missing": Study(_missing, (16,)),
        "quality": Study(lambda trial: iter([("rules", partial(rule_quality, trial))]), (16,)),
    }


def _head(trial: Trial, head: str) -> Metrics:
    return trial.score(trial.model if head == "default" else trial.retrain(head=head))


def _each_head(name: str, measure: Callable[[str], Metrics]) -> Variants:
    for head in _HEADS:
        yield f"{head} head, {name}", partial(measure, head)


def _heads(trial: Trial) -> Variants:
    for head in (*_HEADS, "equal"):
        yield f"{head} head", partial(_head, trial, head)


def _baselines(grid_sample: int | None, trial: Trial) -> Variants:
    linear, *trees = GRIDS
    yield linear, partial(score_baseline, trial, linear, None)
    for name in trees if trial.shots in SHOTS else ():
        grid = f"{grid_sample} grid points" if grid_sample else "whole grid"
        yield f"{name} ({grid})", partial(score_baseline, trial, name, grid_sample)


def _members(trial: Trial) -> Variants:
    def measure(size: int, head: str) -> Metrics:
        """The mean over a few ensembles of that size that share no member."""
        members = trial.model.proposals
        starts = range(0, len(members) - size + 1, size)[:_SINGLE_MEMBERS]
        scores = [trial.score(trial.retrain(members[k : k + size], head=head)) for k in starts]
        return {"AUC": float(np.mean([score["AUC"] for score in scores]))} if scores else {}

    for size in (1, 2, 3, 5) if trial.is_recorded else (1, 2, 3, 5, 10, 20):
        yield from _each_head(f"{size} members", partial(measure, size))


def _rules(trial: Trial) -> Variants:
    """A live model is asked for that many rules a class. Recorded lists are cut short."""

    def cut(count: int, head: str) -> Metrics:
        classes = range(len(trial.classes))
        members = [
            [rule for c in classes for rule in [p for p in member if p.label == c][:count]]
            for member in trial.model.proposals
        ]
        return trial.score(trial.retrain(members, head=head))

    for count in (1, 3, 5, 10) if trial.is_recorded else (1, 3, 5, 10, 20):
        asked = replace(trial, options={"n_rules": count})
        measure = partial(cut, count) if trial.is_recorded else partial(_head, asked)
        yield from _each_head(f"{count} rules", measure)


def _prompts(trial: Trial) -> Variants:
    changes: dict[str, dict[str, Any]] = {
        "default prompt": {},
        "paper's prompt": {"prompt": "paper"},
        "no descriptions": {"prompt_descriptions": False},
        "no reasoning step": {"prompt_reasoning": False},
    }
    for name, options in {}.items() if trial.is_recorded else changes.items():
        yield from _each_head(name, partial(_head, replace(trial, options=options)))


def _irrelevant(trial: Trial) -> Variants:
    """Columns of an unrelated table, on random rows. As in the paper, that table is `adult`."""
    donor = load_task(trial.task.folder, "heart" if trial.task.name == "adult" else "adult")
    rows = donor.X.sample(trial.task.X.height, with_replacement=True, seed=trial.split)
    names = [name for name in donor.X.columns if name not in trial.task.X.columns]
    for count in (0, 5, 10):
        described = {name: donor.descriptions.get(name, "") for name in names[:count]}
        padded = trial.with_table(trial.task.X.hstack(rows[names].get_columns()[:count]), described)
        yield from _each_head(f"{count} irrelevant columns", partial(_head, padded))


def _flipped(trial: Trial) -> Variants:
    """Every label is wrong, so a model that follows its labels should score below one half."""
    if len(trial.classes) == 2:
        flipped = replace(trial, flip_labels=True)
        for head in (*_HEADS, "equal"):
            yield f"{head} head", partial(_head, flipped, head)


def _wrong_members(trial: Trial) -> Variants:
    """The first members give each rule to the next class."""

    def measure(share: float, head: str) -> Metrics:
        members = list(trial.model.proposals)
        for k in range(round(share * len(members))):
            members[k] = tuple(
                replace(p, label=(p.label + 1) % len(trial.classes)) for p in members[k]
            )
        return trial.score(trial.retrain(members, head=head))

    for share in (0.4, 0.6):
        yield from _each_head(f"{share:.0%} wrong", partial(measure, share))


def _missing(trial: Trial) -> Variants:
    """Cells are blanked at random in every row, labelled, unlabelled and test alike."""

    def measure(holed: Trial, strategy: MissingStrategy, head: str) -> Metrics:
        return holed.score(holed.retrain(head=head, missing=strategy))

    X = trial.task.X
    draws = np.random.default_rng(trial.split).random(X.shape[::-1])
    for share in (0.05, 0.2):
        blanked = (
            column.set(pl.Series(draw < share), None) for column, draw in zip(X, draws, strict=True)
        )
        holed = trial.with_table(pl.DataFrame(list(blanked)))
        for strategy in get_args(MissingStrategy):
            yield from _each_head(
                f"{share:.0%} missing, {strategy}", partial(measure, holed, strategy)
            )
