"""Every rule that the default head may weigh, described in the arrays that it takes."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import coo_array, sparray

from rulec.ensemble.candidates import Ladder, indicators, ladders
from rulec.ensemble.weights import Origin, Proposal
from rulec.grammar.nodes import Condition, columns_of
from rulec.grammar.schema import Schema
from rulec.head.prior import Kinship, Votes

_FEW_RUNGS, _MANY_RUNGS, _MANY_LABELS = 9, 19, 200
_ALL_RUNGS = 1200
# The part of a threshold's weight that is spread over nearby ones, given a large pool.
_BLURRED_SHARE = 0.8
_ROWS_TO_BLUR = 20
_ORDER_POWER = 0.35
_LADDER_ROOM, _INDICATOR_ROOM = 4.0, 2.0
_PREFERENCE: dict[Origin, float] = {"user": 1000.0, "llm": 2.0, "moved": 1.0, "labels": 1.0}


class Catalogue:
    """The proposed rules, then candidates on the columns of `schema`, which may have none."""

    def __init__(
        self,
        members: Sequence[Sequence[Proposal]],
        schema: Schema,
        pool: pl.DataFrame,
        n_labels: float,
    ) -> None:
        self._members = members
        self._proposed: dict[tuple[Condition, int], Origin] = {}
        for member in members:
            for proposal in member:
                self._proposed.setdefault((proposal.condition, proposal.label), proposal.origin)
        rungs = _MANY_RUNGS if n_labels >= _MANY_LABELS else _FEW_RUNGS
        rungs = min(rungs, max(_ALL_RUNGS // max(len(schema.columns), 1), 1))
        self._ladders = ladders(schema, pool, rungs)
        self._indicators = list(indicators(schema, pool))
        self._blurred_share = _BLURRED_SHARE * pool.height / (pool.height + _ROWS_TO_BLUR)

        proposed = list(dict.fromkeys(rule for rule, _ in self._proposed))
        all_rungs = [rung for ladder in self._ladders.values() for rung in ladder.rungs]
        self.rules = list(dict.fromkeys([*proposed, *all_rungs, *self._indicators]))
        self._index = {rule: place for place, rule in enumerate(self.rules)}
        # A person's threshold is taken as meant.
        guessed = [rule for (rule, _), origin in self._proposed.items() if origin != "user"]
        self._blurs = {self._index[rule]: blur for rule in guessed if (blur := self._blur(rule))}
        self._moved = {rung for rungs, _ in self._blurs.values() for rung in rungs}

    def votes(self) -> Votes:
        rows = [
            (number, self._index[proposal.condition], proposal.label, proposal.strength, emphasis)
            for number, member in enumerate(self._members)
            for proposal, emphasis in zip(member, _emphases(member), strict=True)
        ]
        table = np.array(rows, dtype=np.float64).reshape(-1, 5).T
        member, rule, label = table[:3].astype(np.int64)
        return Votes(member, rule, label, strength=table[3], emphasis=table[4])

    def kinship(self) -> Kinship:
        groups: dict[frozenset[str], int] = {}
        group = [groups.setdefault(frozenset(columns_of(r)), len(groups)) for r in self.rules]
        trend, room = np.zeros((2, len(self.rules)))
        trend_group = np.arange(len(self.rules))
        lifts = [self._index[rule] for rule in self._indicators]
        room[lifts], trend[lifts] = _INDICATOR_ROOM, _INDICATOR_ROOM**0.5
        for ladder in self._ladders.values():
            rungs = self._places(ladder)
            trend[rungs], trend_group[rungs] = ladder.trend(), rungs[0]
            room[rungs] = _LADDER_ROOM / max(len(rungs), 2)
        return Kinship(np.array(group), self._blur_matrix(), trend, trend_group, room)

    def preference(self, n_classes: int, may_add: bool, has_labels: bool) -> NDArray[np.floating]:
        """Rules by classes: how welcome each term is in the model, with zero for not at all."""
        preference = np.full((len(self.rules), n_classes), float(may_add and has_labels))
        preference[sorted(self._moved)] = 1
        for (rule, label), origin in self._proposed.items():
            preference[self._index[rule], label] = _PREFERENCE[origin]
        return preference

    def origin(self, rule: int, label: int) -> Origin:
        added: Origin = "moved" if rule in self._moved else "labels"
        return self._proposed.get((self.rules[rule], label), added)

    def _places(self, ladder: Ladder) -> list[int]:
        return [self._index[rung] for rung in ladder.rungs]

    def _blur(self, rule: Condition) -> tuple[list[int], NDArray[np.floating]] | None:
        ladder = self._ladders.get(next(iter(columns_of(rule)), ""))
        weights = ladder.soften(rule) if ladder else None
        return None if ladder is None or weights is None else (self._places(ladder), weights)

    def _blur_matrix(self) -> sparray:
        entries = [
            (rule, rule, 1 - self._blurred_share * (rule in self._blurs))
            for rule in range(len(self.rules))
        ]
        for rule, (rungs, weights) in self._blurs.items():
            shares = self._blurred_share * weights
            entries += [(rung, rule, share) for rung, share in zip(rungs, shares, strict=True)]
        targets, sources, values = zip(*entries, strict=True)
        return coo_array((values, (targets, sources))).tocsr()


def _emphases(member: Sequence[Proposal]) -> Iterator[float]:
    """A model that grades no rule still tends to write its best ones first."""
    is_graded = len({proposal.strength for proposal in member if proposal.origin == "llm"}) > 1
    written: Counter[int] = Counter()
    for proposal in member:
        written[proposal.label] += 1
        by_order = proposal.origin == "llm" and not is_graded
        yield written[proposal.label] ** -_ORDER_POWER if by_order else 1.0
