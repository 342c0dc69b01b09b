"""The model's answers on disk, so that no question is put to it twice."""

from collections.abc import Iterable, Mapping
from dataclasses import astuple

from pydantic import TypeAdapter, ValidationError

from rulec.llm.local.oracle import ROLE, Answer, Question
from rulec.llm.store import Store

_ANSWER: TypeAdapter[Answer] = TypeAdapter(Answer)


class AnswerCache:
    """One file for each answer. The question is only hashed, so the table's values are not kept."""

    def __init__(self, identity: str) -> None:
        self._identity = identity
        self._store = Store("answers", "cannot keep the model's answers")

    def read(self, questions: Iterable[Question]) -> dict[Question, Answer]:
        """The answers of those questions that have one. A damaged file counts as none."""
        found = {}
        for question in questions:
            try:
                found[question] = _ANSWER.validate_json(
                    self._store.path(self._key(question)).read_bytes()
                )
            except (OSError, ValidationError):
                continue
        return found

    def write(self, answers: Mapping[Question, Answer]) -> None:
        for question, answer in answers.items():
            self._store.write(self._key(question), _ANSWER.dump_json(answer))

    def _key(self, question: Question) -> list[object]:
        return [self._identity, ROLE, *astuple(question)]
