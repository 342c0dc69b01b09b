"""Rules from a small model that is asked closed questions, and never writes a reply itself."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from rulec.errors import ProviderError
from rulec.llm.brief import Brief
from rulec.llm.local.answer_cache import AnswerCache
from rulec.llm.local.formula import formula_topics
from rulec.llm.local.model_oracle import ModelOracle
from rulec.llm.local.oracle import ROLE, Answer, Oracle, Question
from rulec.llm.local.reply import write_reply
from rulec.llm.local.topics import Topic, column_topics
from rulec.llm.local.wording import Wording
from rulec.llm.provider import Provider, Request, Response
from rulec.progress import progress

DEFAULT_MODEL = "ibm-granite/granite-3.3-2b-instruct"
_NOTHING_TO_ASK = "no column has two values to compare; pass more rows, with or without labels"
_NO_OPINION = "the model's answers favour no class"


class LocalProvider(Provider):
    """`model` is a hub name or a folder. `oracle` answers in its place."""

    can_repair = False
    reads_examples = False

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
        self._settle([topic for request in requests for topic in _topics(_brief(request))])

    def complete(self, request: Request) -> Response:
        brief = _brief(request)
        topics = _topics(brief)
        self._settle(topics)
        # The members share their questions, so the first reply reports the work for all.
        (read, written), self._unreported = self._unreported, [0, 0]
        text = write_reply(brief, topics, self._answers)
        fault = None if text else _NO_OPINION if topics else _NOTHING_TO_ASK
        return Response(text, read, written, fault, cached=not read)

    def preview(self, request: Request) -> str:
        lines = [f"System: {ROLE}"]
        topics = _topics(_brief(request))
        lines += _transcript(question for topic in topics for question in topic.questions)
        if follow_ups := [question for topic in topics for question in topic.follow_ups]:
            lines += ["", "Then, if the answers call for it:", *_transcript(follow_ups)]
        return "\n".join(lines) + "\n"

    def _settle(self, topics: Sequence[Topic]) -> None:
        self._ask(question for topic in topics for question in topic.questions)
        unsettled = [topic for topic in topics if topic.needs_follow_ups(self._answers)]
        self._ask(question for topic in unsettled for question in topic.follow_ups)

    def _ask(self, questions: Iterable[Question]) -> None:
        if not (missing := [q for q in dict.fromkeys(questions) if q not in self._answers]):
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


def _topics(brief: Brief) -> list[Topic]:
    wording = Wording(brief)
    return [*column_topics(brief, wording), *formula_topics(brief, wording)]


def _transcript(questions: Iterable[Question]) -> Iterator[str]:
    """The lines that questions share, once; then each one's last line, with its options."""
    for shared, group in groupby(sorted(questions, key=_shared_lines), _shared_lines):
        yield f"\n{shared}"
        for question in group:
            last_line = question.lead.rpartition("\n")[2]
            yield f"  * {last_line}[{' | '.join(question.options) or '...'}]"


def _shared_lines(question: Question) -> str:
    opening = question.lead.rpartition("\n")[0]
    return f"User: {question.request}\nModel: {opening}".rstrip()
