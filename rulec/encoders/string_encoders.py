"""Encoders that read every column they are given as text, and encode each on its own."""

import os
from abc import ABC, abstractmethod
from typing import Self

import polars as pl
from sklearn.utils.validation import check_is_fitted

from rulec.encoders.base import Encoder, check_components, is_count, side_by_side
from rulec.encoders.blocks import Block
from rulec.encoders.embedding import DEFAULT_EMBEDDING_MODEL, OPENAI_SCHEME
from rulec.encoders.local_embedder import LocalEmbedder
from rulec.encoders.openai_embedder import OpenAIEmbedder
from rulec.encoders.text_blocks import NGRAM_SIZES, MinHash, embedding_block
from rulec.encoders.values import Features, as_text
from rulec.errors import DataError
from rulec.files import PathLike
from rulec.frames import Table

_LONGEST_NGRAM = 16


class _StringEncoder(Encoder, ABC):
    def fit(self, X: Table, y: object = None) -> Self:
        """`X` is a frame, a 2D array, a series or a list of strings. `y` is ignored."""
        self._blocks = {column.name: self._block(as_text(column)) for column in self._start_fit(X)}
        self._finish_fit((c, s) for c, block in self._blocks.items() for s in block.suffixes)
        return self

    def transform(self, X: Table) -> Features:
        """The features of each column in turn. Null, empty and blank strings get zeros."""
        check_is_fitted(self)
        frame = self._select(X, self._columns)
        features = (block(as_text(frame[name])) for name, block in self._blocks.items())
        return side_by_side(features, frame.height)

    @abstractmethod
    def _block(self, text: pl.Series) -> Block: ...


class MinHashEncoder(_StringEncoder):
    """MinHash signatures of character n-grams: strings spelled alike get features alike.

    Nothing is learned, so a string's features are the same in every fit, process and version.

    Parameters
    ----------
    n_components : features for each column.
    ngram_range : the shortest and the longest n-gram, in characters.

    Examples
    --------
    >>> MinHashEncoder().fit_transform(["Police Officer", "Fire Captain"]).shape
    (2, 30)
    """

    def __init__(self, n_components: int = 30, ngram_range: tuple[int, int] = NGRAM_SIZES) -> None:
        self.n_components = n_components
        self.ngram_range = ngram_range

    def _block(self, text: pl.Series) -> Block:
        check_components(self.n_components, allow_none=False)
        match self.ngram_range:
            case (low, high) if is_count(high, _LONGEST_NGRAM) and is_count(low, high):
                return MinHash(int(self.n_components), (int(low), int(high)))
        raise DataError(
            f"ngram_range must be (shortest, longest), from 1 to {_LONGEST_NGRAM}, "
            f"not {self.ngram_range!r}"
        )


class SentenceEncoder(_StringEncoder):
    """Embeddings from a sentence-transformers model that runs on this machine.

    Parameters
    ----------
    model : a name on the Hugging Face hub, or a folder.
    n_components : principal components to keep for each column. None keeps the whole vector,
        which suits linear models.
    prefix : put before every string. None stands for the one that the model expects.
    """

    def __init__(
        self,
        model: PathLike = DEFAULT_EMBEDDING_MODEL,
        n_components: int | None = 30,
        prefix: str | None = None,
    ) -> None:
        self.model = model
        self.n_components = n_components
        self.prefix = prefix

    def _block(self, text: pl.Series) -> Block:
        check_components(self.n_components, allow_none=True)
        model = os.fspath(self.model)
        if model.startswith(OPENAI_SCHEME):
            raise DataError(f"SentenceEncoder runs local models; use OpenAIEncoder for {model}")
        return embedding_block(text, LocalEmbedder(model, self.prefix), self.n_components)


class OpenAIEncoder(_StringEncoder):
    """Embeddings from OpenAI's API. Each distinct string is sent there, once.

    The key is read when it is needed, and is never stored: from `OPENAI_API_KEY`, or for
    another server from `RULEC_SERVER_KEY`.

    Parameters
    ----------
    model : the embedding model's name.
    n_components : principal components to keep for each column. None keeps the whole vector,
        which suits linear models.
    base_url : any compatible server. None stands for `OPENAI_BASE_URL`, or else OpenAI itself.
    """

    def __init__(
        self,
        model: str = "text-embedding-3-small",
        n_components: int | None = 30,
        base_url: str | None = None,
    ) -> None:
        self.model = model
        self.n_components = n_components
        self.base_url = base_url

    def _block(self, text: pl.Series) -> Block:
        check_components(self.n_components, allow_none=True)
        embedder = OpenAIEmbedder(self.model.removeprefix(OPENAI_SCHEME), self.base_url)
        return embedding_block(text, embedder, self.n_components)
