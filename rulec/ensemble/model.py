"""A fitted model: all that prediction needs, with neither torch nor scikit-learn."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulec.compiler.columns import conform
from rulec.compiler.polars_backend import truth_matrix
from rulec.ensemble.baseline import LogisticBaseline
from rulec.ensemble.formula import likeliest
from rulec.ensemble.labels import Label, label_text
from rulec.ensemble.provenance import Provenance
from rulec.ensemble.scoring import Scorer
from rulec.ensemble.similarity import EmbeddingSimilarity
from rulec.ensemble.weights import Ensemble, Proposal
from rulec.frames import Table, to_polars
from rulec.grammar.nodes import columns_of
from rulec.grammar.schema import Schema


@dataclass(frozen=True)
class Model:
    schema: Schema
    classes: tuple[Label, ...]
    ensemble: Ensemble
    coverage: tuple[float, ...]
    """For each of the ensemble's rules, the share of the fit's rows on which it held."""
    proposals: tuple[tuple[Proposal, ...], ...]
    """Each member's rules as they were written, before training."""
    baseline: LogisticBaseline | None
    embedding_model: str | None
    """Set only if a rule needs one."""
    provenance: Provenance

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return tuple(map(label_text, self.classes))

    @cached_property
    def inputs(self) -> Schema:
        """The columns that the rules read. Prediction needs no others."""
        return self.schema.select(columns_of(*self.ensemble.rules))

    @cached_property
    def similarity(self) -> EmbeddingSimilarity:
        return EmbeddingSimilarity(self.embedding_model)

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self.ensemble, self.inputs, self.similarity)

    def __getstate__(self) -> dict[str, object]:
        """Leaves out what is cached, some of which cannot be copied."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def probabilities(self, table: Table) -> NDArray[np.float64]:
        """Rows by classes."""
        return self._scorer.probabilities(table)

    def predictions(self, table: Table) -> pl.DataFrame:
        """`prediction`, then `p_CLASS` for each class. A tie goes to the first class."""
        probabilities = self.probabilities(table)
        columns = {f"p_{label}": probabilities[:, k] for k, label in enumerate(self.labels)}
        best = pl.Series(self.classes).gather(likeliest(probabilities))
        return pl.DataFrame({"prediction": best, **columns})

    def conform(self, table: Table) -> pl.DataFrame:
        return conform(to_polars(table, self.inputs.by_name), self.inputs)

    def truth(self, conformed: pl.DataFrame) -> NDArray[np.float32]:
        """Rows by rules: 1, 0, or NaN for unknown."""
        return truth_matrix(self.ensemble.rules, conformed, self.similarity)
