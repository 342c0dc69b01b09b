"""What drafting did, as it is saved in the model file."""

from pydantic import NonNegativeInt

from rulec.grammar.schema import Record


class RepairedRule(Record):
    member: NonNegativeInt
    label: str
    text: str
    """The start of the rule as first written. Only the start, since it may be a copied row."""
    reason: str
    replacement: str


class DroppedRule(Record):
    member: NonNegativeInt
    label: str | None
    text: str
    reason: str


class DiscardedReply(Record):
    member: NonNegativeInt
    reason: str


class DraftLog(Record):
    """Members are numbered from 0 as they were asked, counting those that gave no rule."""

    provider: str
    destination: str | None = None
    calls: NonNegativeInt = 0
    """Calls made by this fit. The token counts are theirs alone."""
    cached_calls: NonNegativeInt = 0
    input_tokens: NonNegativeInt = 0
    output_tokens: NonNegativeInt = 0
    repaired: tuple[RepairedRule, ...] = ()
    dropped: tuple[DroppedRule, ...] = ()
    discarded: tuple[DiscardedReply, ...] = ()
