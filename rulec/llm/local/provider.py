"""Rules from a small model that is asked closed questions, and never writes a reply itself."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from rulec.errors import ProviderError
from rulec.llm.brief import Brief
from rulec.llm.local.answer_cache import AnswerCache
from rulec.llm.local.model_oracle import ModelOracle
from rulec.llm.local.oracle import ROLE, Answer, Oracle, Question
from rulec.llm.local.reply import write_reply
from rulec.llm.local.topics import Topic, topics_of
from rulec.llm.provider import Provider, Request, Response
from rulec.progress import progress

DEFAULT_MODEL = "ibm-granite/granite-3.3-2b-instruct"
_NOTHING_TO_ASK = "no column has two values to compare; pass more rows, with or without labels"
_NO_OPINION = "the model's answers favour no class"


class LocalProvider(Provider):
    """`model` is a hub name or a folder. `oracle` answers in its place."""

    can_repair = False

    def __init__(
        self, model: str | None = None, *, cache: bool = True, oracle: Oracle | None = None
    ) -> None:
        self.model = model or DEFAULT_MODEL
        self.name = f"local:{self.model}"
        self.cache = cache
        self._oracle = oracle or ModelOracle(self.model)
        self._answers: dict[Question, Answer] = {}
        self._unreported = [0, 0]

    def prepare(self, requests: Sequence[Request]) -> None:
        self._ask(_questions(t for request in requests for t in topics_of(_brief(request))))

    def complete(self, request: Request) -> Response:
        brief = _brief(request)
        topics = topics_of(brief)
        self._ask(_questions(topics))
        # The members share their questions, so the first reply reports the work for all.
        (read, written), self._unreported = self._unreported, [0, 0]
        text = write_reply(brief, topics, self._answers)
        fault = None if text else _NO_OPINION if topics else _NOTHING_TO_ASK
        return Response(text, read, written, fault, cached=not read)

    def preview(self, request: Request) -> str:
        lines = [f"System: {ROLE}"]
        questions = sorted(_questions(topics_of(_brief(request))), key=lambda q: q.request)
        for asked, group in groupby(questions, lambda question: question.request):
            lines += ["", f"User: {asked}"]
            lines += [f"Model: {q.lead}[{' | '.join(q.options) or '...'}]" for q in group]
        return "\n".join(lines) + "\n"

    def _ask(self, questions: Sequence[Question]) -> None:
        if not (missing := [q for q in questions if q not in self._answers]):
            return
        cache = AnswerCache(self._oracle.identity()) if self.cache else None
        if cache:
            self._answers.update(cache.read(missing))
        if not (missing := [q for q in missing if q not in self._answers]):
            return
        with progress(f"Asking {self.model}", len(missing), "questions") as advance:
            for batch in self._oracle.answer(missing):
                if cache:
                    cache.write(batch.answers)
                self._answers.update(batch.answers)
                self._unreported[0] += batch.input_tokens
                self._unreported[1] += batch.output_tokens
                advance(len(batch.answers))


def _brief(request: Request) -> Brief:
    if request.brief is None:
        raise ProviderError("the local model works from a request's brief, and this one has none")
    return request.brief


def _questions(topics: Iterable[Topic]) -> list[Question]:
    return list(dict.fromkeys(question for topic in topics for question in topic.questions))
