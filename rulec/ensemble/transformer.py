"""Rules as features for any other model."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from rulec.ensemble.ruleset import compile
from rulec.errors import DataError
from rulec.frames import Table, by_position, require_features
from rulec.grammar.schema import Schema


class RuleTransformer(TransformerMixin, BaseEstimator):
    """One 0/1 feature per rule of a text, such as a fitted model's `export_rules()`.

    Give a `schema` when a fold of the data may lack a category that a rule names.
    """

    def __init__(
        self, rules: str, schema: Schema | None = None, embedding_model: str | None = None
    ) -> None:
        self.rules = rules
        self.schema = schema
        self.embedding_model = embedding_model

    def fit(self, X: Table, y: Any = None) -> Self:
        frame = require_features(X)
        if not frame.height:
            raise DataError("the table has no rows")
        self.rules_ = compile(
            self.rules, frame, schema=self.schema, embedding_model=self.embedding_model
        )
        self.feature_names_in_ = np.array(frame.columns, dtype=object)
        self.n_features_in_ = frame.width
        return self

    def transform(self, X: Table) -> NDArray[np.float64]:
        check_is_fitted(self)
        named = by_position(X, self.feature_names_in_.tolist(), type(self).__name__)
        return self.rules_.transform(named).to_numpy().astype(np.float64)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        check_is_fitted(self)
        return np.array(self.rules_.names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
