"""The model's answers on disk, so that no question is put to it twice."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import astuple
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from rulec.errors import DataError
from rulec.files import atomic_output, cache_folder
from rulec.llm.local.oracle import ROLE, Answer, Question

_ANSWER: TypeAdapter[Answer] = TypeAdapter(Answer)


class AnswerCache:
    """One file for each answer. The question is only hashed, so the table's values are not kept."""

    def __init__(self, identity: str) -> None:
        self._identity = identity
        try:
            self._folder = cache_folder("answers")
            self._folder.chmod(0o700)
        except OSError as error:
            raise _unwritable(error) from None

    def read(self, questions: Iterable[Question]) -> dict[Question, Answer]:
        """The answers of those questions that have one. A damaged file counts as none."""
        found = {}
        for question in questions:
            try:
                found[question] = _ANSWER.validate_json(self._path(question).read_bytes())
            except (OSError, ValidationError):
                continue
        return found

    def write(self, answers: Mapping[Question, Answer]) -> None:
        try:
            for question, answer in answers.items():
                with atomic_output(self._path(question)) as draft:
                    draft.chmod(0o600)
                    draft.write_bytes(_ANSWER.dump_json(answer))
        except OSError as error:
            raise _unwritable(error) from None

    def _path(self, question: Question) -> Path:
        key = json.dumps([self._identity, ROLE, *astuple(question)])
        return self._folder / f"{hashlib.sha256(key.encode()).hexdigest()}.json"


def _unwritable(error: OSError) -> DataError:
    return DataError(f"cannot keep the model's answers ({error}); set RULEC_CACHE_DIR to a folder")
