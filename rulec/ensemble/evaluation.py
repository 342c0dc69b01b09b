"""Scoring a model on rows that neither the LLM nor the head has seen."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulec.compiler.columns import conform
from rulec.compiler.polars_backend import truth_matrix
from rulec.ensemble import labels as labelling
from rulec.ensemble.dataset import prepare
from rulec.ensemble.fitting import fit_model, provider_for, weigh
from rulec.ensemble.metrics import Evaluation, score
from rulec.ensemble.model import Model
from rulec.ensemble.provenance import row_digests
from rulec.ensemble.settings import Settings
from rulec.ensemble.training import Evidence, Training, train
from rulec.errors import DataError
from rulec.frames import Table, to_polars
from rulec.grammar.schema import Schema
from rulec.progress import progress


class NothingHeldOut(DataError):
    """The rows that could be scored honestly do not hold two classes."""


def evaluate(model: Model, X: Table, y: Any) -> Evaluation:
    """Scores the labelled rows of X, setting aside any that the fit saw."""
    frame, labels = _read(model, X, y)
    rows = np.flatnonzero(labels != labelling.UNLABELLED)
    conformed, labels = conform(frame[rows], model.schema), labels[rows]
    seen = set(model.provenance.labelled_digests)
    is_new = np.array([digest not in seen for digest in row_digests(conformed)], dtype=bool)
    if len(np.unique(labels[is_new])) < 2:
        raise NothingHeldOut(
            f"the fit saw {(~is_new).sum():,} of these {len(labels):,} labelled rows, and the "
            "rest do not hold two classes; give newly labelled rows, or use --folds"
        )
    scores = _all_probabilities(model, conformed.filter(is_new))
    return _evaluation(model, "held out", labels[is_new], scores, int((~is_new).sum()))


def cross_validate(
    model: Model,
    X: Table,
    y: Any,
    unlabelled: Table | None = None,
    folds: int = 5,
    redraft: Settings | None = None,
) -> Evaluation:
    """Scores each labelled row with a model refitted without it.

    The proposed rules are reused only if no labelled row shaped them. Otherwise each fold drafts
    its own with the LLM in `redraft`.
    """
    from sklearn.model_selection import StratifiedGroupKFold

    frame, labels = _read(model, X, y)
    rows = np.flatnonzero(labels != labelling.UNLABELLED)
    # Copies of a row stay in one fold, or each would be scored by a model that had seen it.
    copies = np.array(row_digests(conform(frame[rows], model.schema)))
    counts = np.array([len(set(copies[labels[rows] == k])) for k in range(len(model.classes))])
    if folds < 2 or counts.min() < 2:
        raise NothingHeldOut(
            "cross-validation needs two or more folds, and two distinct rows of each class"
        )
    settings = _fold_settings(model, redraft)
    folds = min(folds, int(counts.min()))
    splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=model.provenance.seed % 2**32)
    held_out, parts = [], []
    with progress("Cross-validating", folds, "folds") as advance:
        for _, test in splitter.split(rows, labels[rows], copies):
            keep = np.ones(len(labels), dtype=bool)
            keep[rows[test]] = False
            known = pl.Series(labels[keep]).replace(labelling.UNLABELLED, None)
            fold = (frame.filter(keep), pl.Series(model.classes).gather(known), unlabelled, None)
            if model.provenance.rules_saw_labels:
                refitted = fit_model(settings, *fold)
            else:
                data = prepare(settings, *fold, model.provenance.seed)
                refitted = weigh(
                    model.proposals,
                    data,
                    model.provenance,
                    model.ensemble.missing,
                    model.embedding_model,
                )
            held_out.append(rows[test])
            parts.append(_all_probabilities(refitted, conform(frame[rows[test]], refitted.schema)))
            advance(1)
    scores = {name: np.vstack([part[name] for part in parts]) for name in min(parts, key=len)}
    return _evaluation(
        model, f"{folds}-fold cross-validation", labels[np.concatenate(held_out)], scores, 0
    )


def settings_of(model: Model) -> Settings:
    """The settings of a model's fit, as far as it records them. They name no LLM."""
    record = model.provenance
    return Settings(
        task=record.task,
        classes=model.classes,
        schema=model.schema,
        head=record.head,
        missing=model.ensemble.missing,
        add_rules=record.add_rules,
        base_rate=dict(zip(model.classes, record.base_rate, strict=True))
        if record.base_rate
        else None,
        class_weight=dict(zip(model.classes, record.class_weights, strict=True)),
        n_members=len(model.proposals),
        n_rules=record.rules_per_class,
        prompt_descriptions=record.prompt_descriptions,
        prompt_reasoning=record.prompt_reasoning,
        sql_only=record.sql_only,
        send_rows=record.rows_sent,
        prompt="paper" if record.prompt == "paper" else "default",
        embedding_model=model.embedding_model,
        random_state=record.seed,
    )


def _fold_settings(model: Model, redraft: Settings | None) -> Settings:
    usable = Schema(columns=model.schema.usable)
    if not model.provenance.rules_saw_labels:
        return replace(settings_of(model), schema=usable)
    has_own_rules = model.provenance.has_given_rules
    provider = provider_for(redraft) if redraft and redraft.llm and not has_own_rules else None
    if redraft is None or provider is None or provider.fixed_members is not None:
        way_out = "evaluate on newly labelled rows"
        if not has_own_rules:
            way_out += ", or name a live LLM with --llm to write rules afresh in each fold"
        raise NothingHeldOut(
            f"the labelled rows shaped these rules, so no fold is held out; {way_out}"
        )
    return replace(redraft, schema=usable, classes=model.classes, exclude=(), include=())


def _read(model: Model, X: Table, y: Any) -> tuple[pl.DataFrame, NDArray[np.int64]]:
    frame = to_polars(X, [column.name for column in model.schema.usable])
    for column in model.schema.usable:
        if column.name not in frame.columns:
            raise DataError(
                f"the table lacks {column.name!r}; evaluation needs every column of the fit"
            )
    return frame, labelling.encode(labelling.read_labels(y, frame.height), model.classes)


def _all_probabilities(model: Model, conformed: pl.DataFrame) -> dict[str, NDArray[np.float64]]:
    nothing, truth = conformed.clear(), partial(truth_matrix, similarity=model.similarity)
    evidence = Evidence(
        model.schema, len(model.classes), nothing, np.zeros(0, int), np.zeros(0), nothing, truth
    )
    missing = "half" if model.ensemble.missing == "impute" else model.ensemble.missing
    untrained = replace(
        model, ensemble=train(model.proposals, evidence, Training("equal", missing))
    )
    scores = {
        "model": model.probabilities(conformed),
        "equal weights": untrained.probabilities(conformed),
    }
    if model.baseline is not None:
        scores["logistic regression"] = model.baseline.probabilities(conformed)
    return scores


def _evaluation(
    model: Model,
    method: str,
    labels: NDArray[np.int64],
    probabilities: dict[str, NDArray[np.float64]],
    set_aside: int,
) -> Evaluation:
    scores = {name: score(labels, values) for name, values in probabilities.items()}
    return Evaluation(method, model.labels, len(labels), set_aside, scores)
