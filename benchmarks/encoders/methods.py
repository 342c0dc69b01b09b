"""The encoders that are compared, and the one classifier that follows them all."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import skrub
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

from benchmarks.encoders.data import Split
from rulec.encoders import MinHashEncoder, TableEncoder
from rulec.encoders.embedding import DEFAULT_EMBEDDING_MODEL, embed_with
from rulec.encoders.local_embedder import LocalEmbedder


class CachedLLMEncoder(skrub.LLMEncoder):
    """skrub's encoder, with its model's vectors read from rulec's cache.

    They are the vectors that skrub computes, with no prefix; the speed benchmark checks that.
    """

    @property
    def _estimator(self) -> "CachedLLMEncoder":
        return self

    def encode(self, strings: Sequence[str], **_: object) -> np.ndarray:
        return embed_with(LocalEmbedder(self.model_name, prefix=""), list(map(str, strings)))


class UnsupervisedTableEncoder(TableEncoder):
    def fit(self, X: Any, y: Any = None) -> "UnsupervisedTableEncoder":
        return super().fit(X)


def _skrub_with(text_encoder: Any) -> skrub.TableVectorizer:
    return skrub.TableVectorizer(high_cardinality=text_encoder)


METHODS: dict[str, Callable[[], Any]] = {
    # skrub's default, with its SVD seeded.
    "skrub default": lambda: _skrub_with(skrub.StringEncoder(random_state=0)),
    "skrub MinHash": lambda: _skrub_with(skrub.MinHashEncoder()),
    "skrub with our MinHash": lambda: _skrub_with(MinHashEncoder()),
    # With our model, in place of its default e5-small-v2, so that only the encoders differ.
    "skrub LLM": lambda: _skrub_with(CachedLLMEncoder(DEFAULT_EMBEDDING_MODEL, random_state=0)),
    "paper, MinHash": lambda: TableEncoder(model=None, recipe="paper"),
    "paper": lambda: TableEncoder(recipe="paper"),
    "TableEncoder without y": UnsupervisedTableEncoder,
    "TableEncoder": TableEncoder,
}


def encoder_auc(encoder: Any, split: Split, max_depth: int | None = None) -> float:
    """Test AUC, times 100, of gradient boosting on the encoder's features."""
    model = make_pipeline(
        encoder, HistGradientBoostingClassifier(max_depth=max_depth, random_state=0)
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Found unknown categories")
        scores = model.fit(split.X_train, split.y_train).predict_proba(split.X_test)[:, 1]
    return 100 * float(roc_auc_score(split.y_test, scores))
