"""The scikit-learn face of a model."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from rulec.ensemble import evaluation
from rulec.ensemble.drift import Drift, DriftCounter
from rulec.ensemble.explain import Explainer
from rulec.ensemble.fitting import fit_model, preview_prompts
from rulec.ensemble.formula import likeliest
from rulec.ensemble.metrics import Evaluation
from rulec.ensemble.model import Model
from rulec.ensemble.model_file import load_model, save_model
from rulec.ensemble.notebook import html_table
from rulec.ensemble.settings import Settings
from rulec.ensemble.summary import export_rules, rule_table
from rulec.errors import DataError
from rulec.files import PathLike, write_text
from rulec.frames import Table, by_position

_RULES_IN_NOTEBOOK = 8


class RuleClassifier(ClassifierMixin, BaseEstimator, Settings):
    """A classifier made of readable rules, written by an LLM and weighted by a few labels.

    >>> model = RuleClassifier(task="Will this loan default?", llm="anthropic:MODEL")
    >>> model.fit(X, y, unlabelled=U).predict_proba(X)

    The parameters are the fields of `Settings`. Columns are matched by name, so new data may
    order them differently or add others. Prediction never calls an LLM.
    """

    def fit(
        self, X: Table, y: Any = None, sample_weight: Any = None, *, unlabelled: Table | None = None
    ) -> Self:
        """Rows of X whose label is missing count as unlabelled too."""
        if y is None and self.classes is None:
            raise DataError(
                "fit requires y to be passed, but the target y is None; or name the classes"
            )
        return self._adopt(fit_model(self, X, y, unlabelled, sample_weight))

    def _adopt(self, model: Model) -> Self:
        self.model_ = model
        is_text = isinstance(model.classes[0], str)
        self.classes_ = np.array(model.classes, dtype=object if is_text else None)
        self.feature_names_in_ = np.array(list(model.schema.by_name), dtype=object)
        self.n_features_in_ = len(self.feature_names_in_)
        return self

    @property
    def _fitted(self) -> Model:
        if not hasattr(self, "model_"):
            raise NotFittedError("this RuleClassifier is not fitted yet; call fit, or rulec.load")
        return self.model_

    def _named(self, X: Table) -> Table:
        return by_position(X, self._fitted.schema.by_name, type(self).__name__)

    def predict_proba(self, X: Table) -> NDArray[np.float64]:
        """Rows by `classes_`."""
        return self._fitted.probabilities(self._named(X))

    def predict(self, X: Table) -> NDArray[Any]:
        best = likeliest(self.predict_proba(X))
        return np.asarray(self.classes_[best])

    @property
    def rules_(self) -> pl.DataFrame:
        """Each class's rules, strongest first, with weight, votes, coverage and origin."""
        return rule_table(self._fitted)

    def explain(self, X: Table, top: int | None = 3) -> pl.DataFrame:
        """Each row's `top` reasons for and against its prediction.

        With `top=None`, a row's contributions sum to `probability - baseline`.
        """
        return Explainer(self._fitted, top).explain(self._named(X))

    def drift(self, X: Table) -> Drift:
        """Categories that the fit never saw, and rules that hold at another rate than they did."""
        return DriftCounter(self._fitted).add(self._named(X)).result()

    def evaluate(
        self, X: Table, y: Any, *, folds: int | None = None, unlabelled: Table | None = None
    ) -> Evaluation:
        """Scores on rows that the fit never saw or, given `folds`, by cross-validation."""
        if folds is None:
            return evaluation.evaluate(self._fitted, self._named(X), y)
        redraft = Settings(**self.get_params(deep=False))
        return evaluation.cross_validate(
            self._fitted, self._named(X), y, unlabelled, folds, redraft
        )

    def prompts(self, X: Table, y: Any = None, *, unlabelled: Table | None = None) -> list[str]:
        """Exactly what `fit` would send for each member. Nothing is sent."""
        return preview_prompts(self, X, y, unlabelled)

    def export_rules(self, path: PathLike | None = None) -> str:
        """The rules as commented text. Edit it and pass it as `rules` to refit with no LLM."""
        text = export_rules(self._fitted)
        if path is not None:
            write_text(path, text)
        return text

    def to_sql(self, *, dialect: str, table: str, carry: Sequence[str] = ()) -> str:
        from rulec.ensemble.sql import model_to_sql

        return model_to_sql(self._fitted, dialect=dialect, table=table, carry=carry)

    def save(self, path: PathLike) -> None:
        save_model(self._fitted, path)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not hasattr(self, "model_"):
            return dict(super()._repr_mimebundle_(**options))
        strongest = self.rules_.group_by("class", maintain_order=True).head(_RULES_IN_NOTEBOOK)
        rows = [
            (label, rule, f"{weight:.2f}", str(votes), f"{coverage:.0%}", origin)
            for label, rule, weight, votes, coverage, origin in strongest.iter_rows()
        ]
        return {"text/plain": repr(self), "text/html": html_table(strongest.columns, rows)}

    def _repr_html_(self) -> str:
        return self._repr_mimebundle_().get("text/html", "")


def load(path: PathLike) -> RuleClassifier:
    """A saved model, ready to predict. The file is checked, and nothing in it is run."""
    model = load_model(path)
    return RuleClassifier(**vars(evaluation.settings_of(model)))._adopt(model)
