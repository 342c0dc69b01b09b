"""Whole replies on disk, so that no finished call is paid for twice."""

import json

from pydantic import ValidationError

from rulec.grammar.schema import Record
from rulec.llm.provider import Request
from rulec.llm.store import Store


class _Entry(Record):
    text: str


class ReplyCache:
    """One file for each reply. The prompt is only hashed, so its rows are not kept."""

    def __init__(self, identity: str) -> None:
        self._identity = identity
        self._store = Store("replies", "cannot write the reply cache")

    def read(self, request: Request) -> str | None:
        try:
            return _Entry.model_validate_json(
                self._store.path(self._key(request)).read_bytes()
            ).text
        except (OSError, ValidationError):
            return None

    def write(self, request: Request, text: str) -> None:
        self._store.write(self._key(request), json.dumps({"text": text}).encode())

    def forget(self, request: Request) -> None:
        self._store.path(self._key(request)).unlink(missing_ok=True)

    def _key(self, request: Request) -> list[object]:
        return [self._identity, request.prompt, request.member]
