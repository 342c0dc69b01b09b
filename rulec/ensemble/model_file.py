"""The model file: versioned JSON, checked on load. `docs/model-file.md` describes it."""

import json
import math
import re
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    NonNegativeInt,
    StrictBool,
    StrictFloat,
    StrictInt,
    StrictStr,
    ValidationError,
)

from rulec.ensemble.baseline import LogisticBaseline
from rulec.ensemble.model import Model
from rulec.ensemble.provenance import Provenance
from rulec.ensemble.weights import Ensemble, Member, MissingStrategy, Origin, Proposal, Term
from rulec.errors import ModelFileError
from rulec.files import STANDARD_STREAM, PathLike, write_text
from rulec.grammar.diagnostics import RuleError
from rulec.grammar.nodes import Condition, Similar, walk
from rulec.grammar.parser import parse_rule
from rulec.grammar.printer import to_text
from rulec.grammar.schema import Record, Schema, first_problem
from rulec.head.imputation import Imputer

FORMAT = "rulec-model"
VERSION = 1


class _Rule(Record):
    text: str
    coverage: Annotated[float, Field(ge=0, le=1)]


class _Proposal(Record):
    text: str
    label: NonNegativeInt
    strength: float
    origin: Origin


class _File(Record):
    format: Literal["rulec-model"]
    version: Literal[1]
    classes: tuple[StrictBool | StrictInt | StrictFloat | StrictStr, ...]
    table: Schema = Field(alias="schema")
    rules: tuple[_Rule, ...]
    members: tuple[Member, ...]
    missing: MissingStrategy
    imputer: Imputer | None
    embedding_model: str | None
    proposals: tuple[tuple[_Proposal, ...], ...]
    baseline: LogisticBaseline | None
    provenance: Provenance


def save_model(model: Model, path: PathLike) -> None:
    write_text(path, model_to_json(model))


def model_to_json(model: Model) -> str:
    ensemble = model.ensemble
    record = _File(
        format="rulec-model",
        version=1,
        classes=model.classes,
        schema=model.schema,
        rules=tuple(
            _Rule(text=to_text(rule), coverage=coverage)
            for rule, coverage in zip(ensemble.rules, model.coverage, strict=True)
        ),
        members=ensemble.members,
        missing=ensemble.missing,
        imputer=ensemble.imputer,
        embedding_model=model.embedding_model,
        proposals=tuple(
            tuple(
                _Proposal(
                    text=to_text(p.condition), label=p.label, strength=p.strength, origin=p.origin
                )
                for p in member
            )
            for member in model.proposals
        ),
        baseline=model.baseline,
        provenance=model.provenance,
    )
    return _layout(record.model_dump(mode="json", by_alias=True)) + "\n"


def _layout(value: Any, indent: str = "") -> str:
    """JSON with one rule or term a line, so that two models compare well in a diff."""
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    flat = json.dumps(value, ensure_ascii=False)
    if len(flat) <= 100 or not any(isinstance(item, dict | list) for item in items):
        return flat
    inner = indent + " "
    keys = (
        [f"{json.dumps(key)}: " for key in value] if isinstance(value, dict) else [""] * len(value)
    )
    lines = [inner + key + _layout(item, inner) for key, item in zip(keys, items, strict=True)]
    return flat[0] + "\n" + ",\n".join(lines) + "\n" + indent + flat[-1]


def load_model(path: PathLike) -> Model:
    data = sys.stdin.buffer.read() if str(path) == STANDARD_STREAM else Path(path).read_bytes()
    return model_from_json(data, str(path))


def looks_like_model(text: str) -> bool:
    return re.match(r'\s*\{\s*"\w+"\s*:', text) is not None


def model_from_json(data: str | bytes, source: str) -> Model:
    try:
        content = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ModelFileError(f"{source} is not a model file, or is damaged: {error}") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise ModelFileError(f"{source} is not a rulec model file")
    if content.get("version") != VERSION:
        raise ModelFileError(
            f"{source} has format version {content.get('version')!r}, and this rulec reads "
            f"version {VERSION}; upgrade rulec"
        )
    try:
        return _to_model(_File.model_validate(content))
    except ValidationError as error:
        raise ModelFileError(f"{source} is damaged: {first_problem(error)}") from None
    except ValueError as error:
        raise ModelFileError(f"{source} is damaged: {error}") from None


def _to_model(record: _File) -> Model:
    _check_shapes(record)
    texts = [rule.text for rule in record.rules] + [p.text for m in record.proposals for p in m]
    parsed = {text: _parse(text, record.table) for text in dict.fromkeys(texts)}
    rules = tuple(parsed[rule.text] for rule in record.rules)
    return Model(
        schema=record.table,
        classes=record.classes,
        ensemble=Ensemble(rules, record.members, record.missing, record.imputer),
        coverage=tuple(rule.coverage for rule in record.rules),
        proposals=tuple(
            tuple(Proposal(parsed[p.text], p.label, p.strength, p.origin) for p in member)
            for member in record.proposals
        ),
        baseline=record.baseline,
        embedding_model=record.embedding_model,
        provenance=record.provenance,
    )


def _parse(text: str, schema: Schema) -> Condition:
    try:
        condition = parse_rule(text, schema)
    except RuleError as error:
        raise ValueError(
            f"the rule {text!r} cannot be read: {error.diagnostics[0].message}"
        ) from None
    if any(isinstance(node, Similar) and node.cutoff is None for node in walk(condition)):
        raise ValueError(f"the rule {text!r} has no cut-off")
    return condition


def _check_shapes(record: _File) -> None:
    classes = len(record.classes)
    terms = [term for member in record.members for term in member.terms]
    per_class = [member.offsets for member in record.members] + [record.provenance.label_counts]
    if record.baseline:
        per_class += [record.baseline.intercepts, *(i.weights for i in record.baseline.inputs)]
    labelled: list[Term | _Proposal] = [*terms, *(p for m in record.proposals for p in m)]
    checks = {
        "it needs two or more distinct classes of one type": (
            2 <= classes == len(set(record.classes)) and len(set(map(type, record.classes))) == 1
        ),
        "the members' shares do not sum to one": math.isclose(
            sum(member.share for member in record.members), 1, abs_tol=1e-4
        ),
        "a weight names a rule that is not there": all(t.rule < len(record.rules) for t in terms),
        "a rule names a class that is not there": all(t.label < classes for t in labelled),
        "a list does not have one entry per class": all(len(row) == classes for row in per_class),
        "the imputer does not fit the rules": (
            record.imputer is not None and len(record.imputer.means) == len(record.rules)
            if record.missing == "impute"
            else record.imputer is None
        ),
    }
    for problem, holds in checks.items():
        if not holds:
            raise ValueError(problem)
