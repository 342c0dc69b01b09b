"""Strings to unit vectors: each distinct string once, and only if it is not cached on disk."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from rulec.encoders.local_embedder import LocalEmbedder
from rulec.encoders.openai_embedder import OpenAIEmbedder
from rulec.encoders.vector_cache import open_cache
from rulec.errors import ProviderError
from rulec.progress import progress

DEFAULT_EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
OPENAI_SCHEME = "openai:"


class Embedder(Protocol):
    def identity(self) -> str:
        """Everything that decides a string's vector. Cheap: it runs before the cache is read."""

    def batches(self, strings: Sequence[str]) -> Iterator[tuple[list[str], NDArray[np.float32]]]:
        """Every string once, in any order, with its vector."""


def embed(strings: Sequence[str], model: str = DEFAULT_EMBEDDING_MODEL) -> NDArray[np.float32]:
    """One unit vector per string. No strings give an array of shape (0, 0).

    `model` is a hub name, a folder or `openai:MODEL`. Only the last sends the strings anywhere.
    A string's vector does not depend on the other strings, beyond float32 rounding.
    """
    return embed_with(embedder_for(model), strings)


def embedder_for(model: str) -> Embedder:
    if model.startswith(OPENAI_SCHEME):
        return OpenAIEmbedder(model.removeprefix(OPENAI_SCHEME))
    return LocalEmbedder(model)


def embed_with(embedder: Embedder, strings: Sequence[str]) -> NDArray[np.float32]:
    distinct = list(dict.fromkeys(strings))
    if not distinct:
        return np.empty((0, 0), np.float32)
    with open_cache(embedder.identity()) as cache:
        vectors = cache.read(distinct)
        if missing := [string for string in distinct if string not in vectors]:
            with progress("Embedding", len(missing), "strings") as advance:
                for batch, raw in embedder.batches(missing):
                    fresh = dict(zip(batch, _unit_length(raw), strict=True))
                    cache.write(fresh)
                    vectors |= fresh
                    advance(len(batch))
    if len({len(vector) for vector in vectors.values()}) > 1:
        raise ProviderError(
            f"the embedding model's vectors changed length; delete {cache.path} and fit again"
        )
    return np.stack([vectors[string] for string in strings])


def _unit_length(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    if not np.isfinite(vectors).all():
        raise ProviderError("the embedding model gave a vector that is not finite")
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1), np.float32)
