"""One fit from end to end: prompts, rules, weights and the record of it all."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from numbers import Integral
from typing import Any, get_args

import numpy as np

from rulec.compiler.polars_backend import truth_matrix
from rulec.compiler.simplify import representatives
from rulec.ensemble.bagging import make_briefs
from rulec.ensemble.baseline import fit_baseline
from rulec.ensemble.dataset import Dataset, prepare
from rulec.ensemble.fit_schema import without_row_values
from rulec.ensemble.labels import Label, require_position
from rulec.ensemble.model import Model
from rulec.ensemble.provenance import Provenance, row_digests
from rulec.ensemble.settings import Settings
from rulec.ensemble.similarity import EmbeddingSimilarity, fix_cutoffs
from rulec.ensemble.summary import is_exported, origin_of
from rulec.ensemble.training import Evidence, Head, Training, train
from rulec.ensemble.weights import MissingStrategy, Origin, Proposal
from rulec.errors import DataError
from rulec.files import PathLike, read_text
from rulec.frames import Table
from rulec.grammar.diagnostics import RuleError
from rulec.grammar.document import Rule, read_document
from rulec.grammar.nodes import needs_embeddings
from rulec.llm.brief import Brief
from rulec.llm.drafting import draft_members, first_requests
from rulec.llm.log import DraftLog
from rulec.llm.provider import Provider
from rulec.llm.registry import resolve_provider

Proposals = Sequence[Sequence[Proposal]]


def fit_model(
    settings: Settings, X: Table, y: Any, unlabelled: Table | None = None, sample_weight: Any = None
) -> Model:
    seed = _check(settings)
    data = prepare(settings, X, y, unlabelled, sample_weight, seed)
    # Whatever can be wrong with the input is found before a call is paid for.
    base_rate = _base_rate(settings, data.classes)
    own_text = None if settings.rules is None else _text_of(settings.rules)
    own = [] if own_text is None else _own_rules(own_text, data, settings.sql_only)
    provider = provider_for(settings)
    briefs: list[Brief] = []
    members: Proposals = [own]
    log = None
    if provider is not None:
        briefs = _briefs(settings, data, provider, seed)
        drafted, log = _draft(settings, data, provider, briefs)
        members = [[*member, *own] for member in drafted]
    rows_sent = provider is not None and provider.reads_examples and any(b.examples for b in briefs)
    shown = {profile.column.name for brief in briefs for profile in brief.profiles}
    provenance = Provenance(
        rulec_version=version("rulec"),
        task=settings.task,
        target=str(name) if (name := getattr(y, "name", None)) else None,
        head=settings.head,
        add_rules=provider is not None if settings.add_rules is None else settings.add_rules,
        base_rate=base_rate,
        class_weights=data.class_weights,
        seed=seed,
        label_counts=(),
        unlabelled_rows=data.unlabelled_rows,
        identifiers=data.identifiers,
        drafting=log,
        prompt=None if provider is None else settings.prompt,
        prompt_descriptions=settings.prompt_descriptions,
        prompt_reasoning=settings.prompt_reasoning,
        rules_per_class=settings.n_rules,
        sql_only=settings.sql_only,
        columns_sent=tuple(column.name for column in data.schema.usable if column.name in shown),
        rows_sent=rows_sent,
        has_given_rules=bool(own),
        rules_saw_labels=rows_sent or is_exported(own_text or ""),
        labelled_digests=(),
    )
    return weigh(members, data, provenance, settings.missing, settings.embedding_model)


def weigh(
    members: Proposals,
    data: Dataset,
    provenance: Provenance,
    missing: MissingStrategy,
    embedding_model: str | None,
) -> Model:
    """Trains on rules that are already written. No LLM is asked."""
    similarity = EmbeddingSimilarity(embedding_model)
    fixed = fix_cutoffs((p.condition for member in members for p in member), data.pool, similarity)
    first = representatives(fixed.values())
    proposals = tuple(
        tuple(replace(p, condition=first[fixed[p.condition]]) for p in member) for member in members
    )
    truth = partial(truth_matrix, similarity=similarity)
    usable = data.schema.select(column.name for column in data.schema.usable)
    n_classes = len(data.classes)
    ensemble = train(
        proposals,
        Evidence(usable, n_classes, data.labelled, data.labels, data.row_weights, data.pool, truth),
        Training(
            provenance.head, missing, provenance.add_rules, provenance.base_rate, provenance.seed
        ),
    )
    record = {
        "label_counts": tuple(np.bincount(data.labels, minlength=n_classes).tolist()),
        "labelled_digests": tuple(sorted(set(row_digests(data.labelled)))),
    }
    return Model(
        schema=without_row_values(data.schema, data.pool, [*first, *ensemble.rules]),
        classes=data.classes,
        ensemble=ensemble,
        coverage=tuple((truth(ensemble.rules, data.pool) == 1).mean(axis=0).round(6).tolist()),
        proposals=proposals,
        baseline=fit_baseline(
            usable, data.labelled, data.labels, data.row_weights, data.pool, n_classes
        ),
        embedding_model=similarity.model if needs_embeddings(first) else None,
        provenance=provenance.model_copy(update=record),
    )


def preview_prompts(
    settings: Settings, X: Table, y: Any, unlabelled: Table | None = None
) -> list[str]:
    """Exactly what a fit would send for each member. Nothing is sent."""
    seed = _check(settings)
    data = prepare(settings, X, y, unlabelled, None, seed)
    if (provider := provider_for(settings)) is None:
        return []
    return [provider.preview(r) for r in first_requests(_briefs(settings, data, provider, seed))]


def provider_for(settings: Settings) -> Provider | None:
    if settings.llm is None and settings.rules is not None:
        return None
    llm = "local" if settings.llm is None else settings.llm
    return resolve_provider(
        llm, base_url=settings.base_url, options=settings.llm_options, cache=settings.cache
    )


def _check(settings: Settings) -> int:
    """Checks the settings that need no data, and returns the seed."""
    choices = {
        "head": get_args(Head),
        "missing": get_args(MissingStrategy),
        "prompt": ("default", "paper"),
    }
    for name, options in choices.items():
        if (value := getattr(settings, name)) not in options:
            raise DataError(f"{name} must be one of {', '.join(options)}, not {value!r}")
    for name in ("n_members", "n_rules"):
        if (
            not isinstance(value := getattr(settings, name), Integral)
            or not 1 <= int(value) <= 1_000
        ):
            raise DataError(f"{name} must be a whole number from 1 to 1,000, not {value!r}")
    if settings.sql_only and settings.missing == "impute":
        raise DataError("SQL cannot impute; with sql_only, missing must be zero or half")
    state = settings.random_state
    if isinstance(state, Integral) and int(state) < 0:
        raise DataError("the seed cannot be negative")
    return int(
        state if isinstance(state, Integral) else np.random.default_rng(state).integers(2**31)
    )


def _briefs(settings: Settings, data: Dataset, provider: Provider, seed: int) -> list[Brief]:
    if not settings.task.strip() and provider.fixed_members is None:
        raise DataError('the LLM needs a task, such as "Will this loan default?"')
    return make_briefs(settings, data, provider.fixed_members or settings.n_members, seed)


def _draft(
    settings: Settings, data: Dataset, provider: Provider, briefs: list[Brief]
) -> tuple[Proposals, DraftLog]:
    drafts = draft_members(
        provider,
        briefs,
        data.schema,
        repairs=settings.repairs,
        cache=settings.cache,
        max_calls=settings.max_calls,
        max_tokens=settings.max_tokens,
    )
    return [[_proposal(r, data, "llm") for r in rules] for rules in drafts.members], drafts.log


def _text_of(rules: PathLike) -> str:
    """Rules need a heading, so a single line with a file's ending can only be a path."""
    is_text = isinstance(rules, str) and not re.fullmatch(r".+\.(?:txt|rules|md)", rules)
    return str(rules) if is_text else read_text(rules)


def _own_rules(text: str, data: Dataset, sql_only: bool) -> list[Proposal]:
    """A person's rules are never dropped: one that cannot be used stops the fit."""
    document = read_document(text, data.schema, data.class_texts)
    if document.rejected:
        raise RuleError(document.diagnostics)
    if not document.rules:
        raise DataError("the rules text holds no rule")
    for rule in document.rules:
        if sql_only and needs_embeddings([rule.condition]):
            raise DataError(
                f"line {rule.line}: SQL cannot express `is about`; use `contains` or `is like`"
            )
    return [_proposal(rule, data, origin_of(rule)) for rule in document.rules]


def _proposal(rule: Rule, data: Dataset, origin: Origin) -> Proposal:
    return Proposal(rule.condition, data.class_texts.index(str(rule.label)), rule.strength, origin)


def _base_rate(settings: Settings, classes: tuple[Label, ...]) -> tuple[float, ...] | None:
    """A share for each class; one class may be left out, and gets the rest."""
    if settings.base_rate is None:
        return None
    if not hasattr(settings.base_rate, "items"):
        raise DataError(f"base_rate maps classes to shares, as in {{{classes[-1]!r}: 0.05}}")
    shares = {require_position(k, classes): float(v) for k, v in settings.base_rate.items()}
    rates = tuple(shares.get(k, 1 - sum(shares.values())) for k in range(len(classes)))
    if len(shares) < len(classes) - 1 or min(rates) <= 0 or abs(sum(rates) - 1) > 1e-3:
        raise DataError("the base rate needs a positive share for each class but one, summing to 1")
    return rates
