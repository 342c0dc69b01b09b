"""One table, split and number of labels: the unit that every study measures."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from benchmarks.common import Task, auc
from benchmarks.paper.store import Metrics
from rulec.compiler.polars_backend import truth_matrix
from rulec.ensemble.dataset import Dataset, prepare
from rulec.ensemble.fitting import fit_model
from rulec.ensemble.model import Model
from rulec.ensemble.settings import Settings
from rulec.ensemble.training import Evidence, Training, train
from rulec.ensemble.weights import Proposal

RECORDED = "recorded:"
_LISTED_SHOTS = 64


@dataclass(frozen=True)
class Trial:
    task: Task
    split: int
    shots: int
    llm: str
    """A provider, or `recorded:SOURCE` for a folder of replies, by name or absolute path."""
    options: dict[str, Any] = field(default_factory=dict)
    flip_labels: bool = False

    @property
    def is_recorded(self) -> bool:
        return self.llm.startswith(RECORDED)

    @property
    def is_possible(self) -> bool:
        source = self.llm.removeprefix(RECORDED)
        has_rules = not self.is_recorded or self.task.reply_file(self.split, source).exists()
        return has_rules and len(self.rows[0]) == self.shots

    @cached_property
    def rows(self) -> tuple[list[int], list[int], list[int]]:
        """Labelled, unlabelled and test. Past the listed shots, labels are a plain random draw."""
        if self.shots <= _LISTED_SHOTS:
            return self.task.split(self.split, self.shots)
        _, rest, test = self.task.split(self.split, 0)
        drawn = np.random.default_rng(self.split).permutation(rest).tolist()
        return drawn[: self.shots], drawn[self.shots :], test

    @cached_property
    def classes(self) -> list[str]:
        return self.task.y.unique().sort().to_list()

    @cached_property
    def labels(self) -> pl.Series:
        labels = self.task.y[self.rows[0]]
        return labels.replace(self.classes, self.classes[::-1]) if self.flip_labels else labels

    @cached_property
    def settings(self) -> Settings:
        llm = self.llm
        if self.is_recorded:
            llm = f"replay:{self.task.reply_file(self.split, llm.removeprefix(RECORDED))}"
        return Settings(
            task=self.task.task,
            descriptions=self.task.descriptions,
            llm=llm,
            classes=self.classes,
            random_state=self.split,
            **self.options,
        )

    @cached_property
    def model(self) -> Model:
        """An ordinary fit, with the default head."""
        return fit_model(self.settings, *self._inputs)

    @cached_property
    def data(self) -> Dataset:
        return prepare(self.settings, *self._inputs, None, self.split)

    @cached_property
    def evidence(self) -> Evidence:
        data, truth = self.data, partial(truth_matrix, similarity=self.model.similarity)
        rows = (data.labelled, data.labels, data.row_weights)
        return Evidence(data.schema, len(data.classes), *rows, data.pool, truth)

    @property
    def _inputs(self) -> tuple[pl.DataFrame, pl.Series, pl.DataFrame]:
        return self.task.X[self.rows[0]], self.labels, self.task.X[self.rows[1]]

    def with_table(self, X: pl.DataFrame, descriptions: dict[str, str] | None = None) -> "Trial":
        descriptions = self.task.descriptions | (descriptions or {})
        return replace(self, task=replace(self.task, X=X, descriptions=descriptions))

    def retrain(self, members: Sequence[Sequence[Proposal]] | None = None, **how: Any) -> Model:
        """The same rules, or some of them, under other `Training` settings. No LLM is asked."""
        members = self.model.proposals if members is None else members
        ensemble = train(members, self.evidence, Training(seed=self.split, **how))
        return replace(self.model, ensemble=ensemble)

    def score(self, model: Model) -> Metrics:
        metrics = self.judge(model.probabilities(self.task.X[self.rows[2]]), model.classes)
        return metrics | {"rules": len(model.ensemble.rules)}

    def judge(self, probabilities: NDArray[np.floating], classes: Sequence[Any]) -> Metrics:
        """AUC and log loss on the test rows."""
        labels = self.task.y[self.rows[2]].to_list()
        truth = np.array([list(classes).index(label) for label in labels])
        chances = probabilities[np.arange(len(truth)), truth]
        return {
            "AUC": auc(truth.tolist(), probabilities, range(len(classes))),
            "log loss": float(-np.log(chances.clip(min=1e-15)).mean()),
        }
