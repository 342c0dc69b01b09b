"""Briefs in, each member's rules out, with a record of what that took."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from rulec.errors import DataError, ProviderError
from rulec.grammar.document import Rule
from rulec.grammar.schema import Schema
from rulec.llm.brief import Brief
from rulec.llm.calls import Caller
from rulec.llm.log import DraftLog
from rulec.llm.prompts import drafting_prompt
from rulec.llm.provider import TRUNCATED, Provider, Request
from rulec.llm.quoting import StandIns
from rulec.llm.repair import MemberDraft

_REASONS_SHOWN = 3


@dataclass(frozen=True)
class Drafts:
    members: tuple[tuple[Rule, ...], ...]
    """The rules of each member that has any, in the order written."""
    log: DraftLog


def first_requests(briefs: Sequence[Brief]) -> list[Request]:
    """What each member is asked first. `Provider.preview` shows one without sending it."""
    return [Request(drafting_prompt(brief), member, brief) for member, brief in enumerate(briefs)]


def draft_members(
    provider: Provider,
    briefs: Sequence[Brief],
    schema: Schema,
    *,
    repairs: int = 2,
    cache: bool = True,
    max_calls: int | None = None,
    max_tokens: int | None = None,
) -> Drafts:
    """Asks for each brief's rules, and up to `repairs` times for those that fail to parse.

    The caps count this run's calls, not cached ones. `max_tokens` is input and output together.
    """
    for name, limit in (("repairs", repairs), ("max_calls", max_calls), ("max_tokens", max_tokens)):
        if limit is not None and limit < 0:
            raise DataError(f"{name} cannot be negative")
    briefs = briefs[: provider.fixed_members]
    requests = first_requests(briefs)
    stand_ins = StandIns(schema, {label for brief in briefs for label in brief.classes})
    drafts = [MemberDraft(member, brief, schema, stand_ins) for member, brief in enumerate(briefs)]
    caller = Caller(provider, cache=cache, max_calls=max_calls, max_tokens=max_tokens)
    rounds = repairs if provider.can_repair else 0

    provider.prepare(requests)
    pairs = zip(drafts, requests, strict=True)
    caller.run([partial(draft.write, request, caller.ask, rounds) for draft, request in pairs])

    log = DraftLog(
        provider=provider.name,
        destination=provider.destination,
        calls=caller.calls,
        cached_calls=caller.cached_calls,
        input_tokens=caller.input_tokens,
        output_tokens=caller.output_tokens,
        repaired=tuple(entry for draft in drafts for entry in draft.repaired),
        dropped=tuple(entry for draft in drafts for entry in draft.dropped),
        discarded=tuple(entry for draft in drafts for entry in draft.discarded),
    )
    members = tuple(tuple(draft.rules) for draft in drafts if draft.rules)
    if not members:
        caller.forget_replies()
        raise ProviderError(f"{provider.name} gave no usable rule: {_first_reasons(log)}")
    return Drafts(members, log)


def _first_reasons(log: DraftLog) -> str:
    advice = {TRUNCATED: f"{TRUNCATED} (raise the limit, or ask for fewer rules)"}
    reasons = [advice.get(reply.reason, reply.reason) for reply in log.discarded]
    reasons += [f"{rule.text} ({rule.reason})" for rule in log.dropped]
    return "; ".join(list(dict.fromkeys(reasons))[:_REASONS_SHOWN]) or "no member was asked"
