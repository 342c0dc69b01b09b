"""Whole replies on disk, so that no finished call is paid for twice."""

import hashlib
import json
from pathlib import Path

from pydantic import ValidationError

from rulec.errors import DataError
from rulec.files import atomic_output, cache_folder
from rulec.grammar.schema import Record
from rulec.llm.provider import Request


class _Entry(Record):
    text: str


class ReplyCache:
    """One file for each reply. The prompt is only hashed, so its rows are not kept."""

    def __init__(self, identity: str) -> None:
        self._identity = identity
        try:
            self._folder = cache_folder("replies")
            self._folder.chmod(0o700)
        except OSError as error:
            raise _unwritable(error) from None

    def read(self, request: Request) -> str | None:
        try:
            return _Entry.model_validate_json(self._path(request).read_bytes()).text
        except (OSError, ValidationError):
            return None

    def write(self, request: Request, text: str) -> None:
        try:
            with atomic_output(self._path(request)) as draft:
                draft.chmod(0o600)
                draft.write_text(json.dumps({"text": text}), encoding="ascii")
        except OSError as error:
            raise _unwritable(error) from None

    def forget(self, request: Request) -> None:
        self._path(request).unlink(missing_ok=True)

    def _path(self, request: Request) -> Path:
        key = json.dumps([self._identity, request.prompt, request.member])
        return self._folder / f"{hashlib.sha256(key.encode()).hexdigest()}.json"


def _unwritable(error: OSError) -> DataError:
    return DataError(f"cannot write the reply cache ({error}); set RULEC_CACHE_DIR to a folder")
