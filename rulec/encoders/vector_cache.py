"""Embeddings on disk: one SQLite file per model, keyed by a digest so that no text is stored."""

import hashlib
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rulec.errors import DataError
from rulec.files import cache_folder

_KEYS_PER_QUERY = 500
_ROWS_PER_COMMIT = 2048
_LOCK_WAIT_SECONDS = 120
_STORED = np.dtype("<f4")


class VectorCache:
    def __init__(self, path: Path, database: sqlite3.Connection) -> None:
        self.path = path
        self._database = database
        self._unsaved: list[tuple[bytes, bytes]] = []

    def read(self, strings: Sequence[str]) -> dict[str, NDArray[np.float32]]:
        """The vectors of those strings that have one."""
        found = {}
        for start in range(0, len(strings), _KEYS_PER_QUERY):
            wanted = {_digest(text): text for text in strings[start : start + _KEYS_PER_QUERY]}
            query = f"SELECT key, vector FROM vectors WHERE key IN ({','.join('?' * len(wanted))})"
            for key, vector in self._database.execute(query, list(wanted)):
                found[wanted[key]] = np.frombuffer(vector, _STORED)
        return found

    def write(self, vectors: Mapping[str, NDArray[np.float32]]) -> None:
        self._unsaved += [
            (_digest(text), vector.astype(_STORED).tobytes()) for text, vector in vectors.items()
        ]
        if len(self._unsaved) >= _ROWS_PER_COMMIT:
            self.flush()

    def flush(self) -> None:
        rows, self._unsaved = self._unsaved, []
        if rows:
            with self._database:
                self._database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)


@contextmanager
def open_cache(identity: str) -> Iterator[VectorCache]:
    """One model's cache. What was written is kept even if the block fails."""
    path = cache_folder("embeddings") / f"{_digest(identity).hex()}.sqlite"
    if not path.exists():
        path.touch(mode=0o600)
    try:
        with closing(sqlite3.connect(path, timeout=_LOCK_WAIT_SECONDS)) as database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL)"
            )
            cache = VectorCache(path, database)
            try:
                yield cache
            finally:
                cache.flush()
    except sqlite3.Error as error:
        raise DataError(
            f"cannot use the embedding cache {path}: {error}. It is safe to delete."
        ) from error


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()
