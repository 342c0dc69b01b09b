"""What training takes and what it leaves: proposed rules in, weighted rules out."""

from dataclasses import dataclass
from typing import Literal

from pydantic import NonNegativeFloat, NonNegativeInt

from rulec.grammar.nodes import Condition
from rulec.grammar.schema import Record
from rulec.head.imputation import Imputer

Origin = Literal["llm", "user", "moved", "labels"]
"""Who made a rule: the LLM, a person, the labels by moving a threshold, or the labels alone."""
MissingStrategy = Literal["zero", "half", "impute"]


@dataclass(frozen=True)
class Proposal:
    """A rule put forward as evidence for the class with index `label`."""

    condition: Condition
    label: int
    strength: float
    origin: Origin


class Term(Record):
    """Adds `weight` to the logit of class `label` where the rule with index `rule` is true."""

    rule: NonNegativeInt
    label: NonNegativeInt
    weight: NonNegativeFloat
    origin: Origin


class Member(Record):
    terms: tuple[Term, ...]
    offsets: tuple[float, ...]
    """One constant per class. All zero under the paper's head."""
    share: NonNegativeFloat
    """Its weight in the average. The shares sum to one."""


@dataclass(frozen=True)
class Ensemble:
    """p(x) = sum over members of share * softmax(offsets + terms)."""

    rules: tuple[Condition, ...]
    """Distinct, and each used by some term."""
    members: tuple[Member, ...]
    missing: MissingStrategy = "zero"
    imputer: Imputer | None = None
    """Present exactly when `missing` is `impute`."""
