"""A private cache folder with one file an entry. Keys are hashed, so their text is not kept."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rulec.errors import DataError
from rulec.files import atomic_output, cache_folder


class Store:
    """`failure` opens the error for a folder that cannot be written."""

    def __init__(self, name: str, failure: str) -> None:
        self._failure = failure
        with self._writing():
            self._folder = cache_folder(name)
            self._folder.chmod(0o700)

    def path(self, key: list[object]) -> Path:
        return self._folder / f"{hashlib.sha256(json.dumps(key).encode()).hexdigest()}.json"

    def write(self, key: list[object], content: bytes) -> None:
        with self._writing(), atomic_output(self.path(key)) as draft:
            draft.chmod(0o600)
            draft.write_bytes(content)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise DataError(f"{self._failure} ({error}); set RULEC_CACHE_DIR to a folder") from None
