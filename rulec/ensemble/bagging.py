"""Dealing columns and example rows to members, so that each prompt is small and all are seen."""

import datetime
import math
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from rulec.ensemble.dataset import Dataset
from rulec.ensemble.settings import Settings
from rulec.llm.brief import Brief, Example, PromptStyle
from rulec.llm.profiles import profile_columns

COLUMNS_PER_PROMPT = 20
ROWS_PER_PROMPT = 16


def make_briefs(settings: Settings, data: Dataset, members: int, seed: int) -> list[Brief]:
    rng = np.random.default_rng(seed)
    profiles = profile_columns(data.pool, data.schema, hide_rare=not settings.send_rows)
    width = max(COLUMNS_PER_PROMPT, math.ceil(len(profiles) / members))
    column_bags = deal(range(len(profiles)), width, rng)
    by_class = [np.flatnonzero(data.labels == k).tolist() for k in range(len(data.classes))]
    per_class = max(1, ROWS_PER_PROMPT // len(data.classes)) if settings.send_rows else 0
    row_bags = [deal(rows, per_class, rng) for rows in by_class]
    style = PromptStyle(settings.prompt, settings.prompt_descriptions, settings.prompt_reasoning)
    briefs = []
    for bag in islice(column_bags, members):
        rows = rng.permutation([row for bags in row_bags for row in next(bags)]).astype(int)
        examples = [
            Example(tuple(_plain(values[i]) for i in bag), data.class_texts[data.labels[row]])
            for row, values in zip(rows, data.labelled[rows].iter_rows(), strict=True)
        ]
        briefs.append(
            Brief(
                task=settings.task,
                classes=data.class_texts,
                profiles=tuple(profiles[i] for i in bag),
                examples=tuple(examples),
                rules_per_class=settings.n_rules,
                style=style,
                sql_only=settings.sql_only,
                seed=int(rng.integers(2**31)),
            )
        )
    return briefs


def deal(items: Sequence[int], size: int, rng: np.random.Generator) -> Iterator[list[int]]:
    """Endless shuffled hands of distinct items. None returns before all have been dealt."""
    deck: list[int] = []
    while True:
        hand, deck = deck[:size], deck[size:]
        if (short := min(size, len(items)) - len(hand)) > 0:
            fresh = [items[i] for i in rng.permutation(len(items))]
            extra = [item for item in fresh if item not in hand][:short]
            hand, deck = hand + extra, [item for item in fresh if item not in extra]
        yield hand


def _plain(value: Any) -> Any:
    return value.isoformat() if isinstance(value, datetime.date) else value
