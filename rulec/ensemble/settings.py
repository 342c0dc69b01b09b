"""Everything that can be asked of a fit."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from rulec.ensemble.labels import Label
from rulec.ensemble.training import DEFAULT_MISSING, Head
from rulec.ensemble.weights import MissingStrategy
from rulec.grammar.schema import Schema
from rulec.llm.provider import Provider


@dataclass(eq=False, repr=False)
class Settings:
    """The parameters of `RuleClassifier`; `docs/library.md` describes each."""

    task: str = ""
    descriptions: Mapping[str, str] | None = None
    llm: str | Provider | None = None
    """None is the local model, or no model at all if `rules` are given."""
    rules: str | os.PathLike[str] | None = None
    classes: Sequence[Label] | None = None

    schema: Schema | None = None
    exclude: Sequence[str] = ()
    include: Sequence[str] = ()
    send_rows: bool = True
    sql_only: bool = False

    n_members: int = 20
    n_rules: int = 10
    prompt: Literal["default", "paper"] = "default"
    prompt_descriptions: bool = True
    prompt_reasoning: bool = True

    head: Head = "default"
    missing: MissingStrategy = DEFAULT_MISSING
    add_rules: bool | None = None
    """None lets the labels add rules to an LLM's, but never to a person's."""
    base_rate: Mapping[Label, float] | None = None
    class_weight: Mapping[Label, float] | Literal["balanced"] | None = None

    base_url: str | None = None
    llm_options: Mapping[str, Any] | None = None
    repairs: int = 2
    cache: bool = True
    max_calls: int | None = None
    max_tokens: int | None = None
    embedding_model: str | None = None
    random_state: Any = 0
