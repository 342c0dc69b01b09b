"""Every call of a fit passes here: through the cache, under the caps, on a few threads."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from queue import Empty, SimpleQueue

from rulec.errors import ProviderError
from rulec.llm.cache import ReplyCache
from rulec.llm.prompts import estimate_tokens
from rulec.llm.provider import TRUNCATED, Provider, Request, Response
from rulec.llm.registry import as_response
from rulec.progress import progress

_CHAT_TEMPLATE_TOKENS = 200
_USUAL_OUTPUT_LIMIT = 16_000
_SMALLEST_USEFUL_OUTPUT = 500


class _Stopped(Exception):
    """Another member failed, or the user interrupted."""


class Caller:
    """Makes the calls of one fit, and counts them."""

    def __init__(
        self, provider: Provider, *, cache: bool, max_calls: int | None, max_tokens: int | None
    ) -> None:
        self.provider = provider
        self.calls = self.cached_calls = self.input_tokens = self.output_tokens = 0
        identity = provider.cache_identity
        self._cache = ReplyCache(identity) if cache and identity else None
        self._max_calls, self._max_tokens = max_calls, max_tokens
        self._full_output = provider.output_limit or _USUAL_OUTPUT_LIMIT
        self._in_flight = 0
        self._committed = 0  # Tokens spent, plus the most that calls in flight can spend.
        self._asked: list[Request] = []
        self._stopped = False
        self._turn = threading.Condition()

    def ask(self, request: Request) -> Response:
        if not self.provider.makes_calls:
            return self._complete(request)
        self._asked.append(request)
        if self._cache and (text := self._cache.read(request)) is not None:
            with self._turn:
                self.cached_calls += 1
            return Response(text, cached=True)
        request = self._reserve(request)
        response = None
        try:
            response = self._complete(request)
        finally:
            self._settle(request, response)
        squeezed = (request.output_limit or self._full_output) < self._full_output
        if squeezed and response.fault == TRUNCATED:
            raise self._token_cap_error(request)
        if self._cache and response.fault is None:
            self._cache.write(request, response.text)
        return response

    def forget_replies(self) -> None:
        """Lets a rerun ask again, when nothing that came back was of use."""
        if self._cache:
            for request in self._asked:
                self._cache.forget(request)

    def run(self, jobs: Sequence[Callable[[], None]]) -> None:
        """Runs every job. After a failure, calls in flight finish and no other starts."""
        with progress(f"Asking {self.provider.name}", len(jobs), "members") as advance:
            if self.provider.concurrency > 1:
                self._run_on_threads(jobs, advance)
            else:
                for job in jobs:
                    job()
                    advance(1)

    def _run_on_threads(
        self, jobs: Sequence[Callable[[], None]], advance: Callable[[int], object]
    ) -> None:
        waiting: SimpleQueue[Callable[[], None]] = SimpleQueue()
        for job in jobs:
            waiting.put(job)
        failures: list[BaseException] = []

        def work() -> None:
            try:
                while not self._stopped:
                    waiting.get_nowait()()
                    with self._turn:
                        advance(1)
            except (Empty, _Stopped):
                pass
            except BaseException as error:
                failures.append(error)
                self._stop()

        # Daemon threads, because Python joins an executor's at exit: Ctrl-C would wait for them.
        count = min(self.provider.concurrency, len(jobs))
        workers = [threading.Thread(target=work, daemon=True) for _ in range(count)]
        try:
            for worker in workers:
                worker.start()
            for worker in workers:
                while worker.is_alive():
                    worker.join(0.2)  # On Windows an endless wait ignores Ctrl-C.
        except BaseException:
            self._stop()
            raise
        if failures:
            raise failures[0]

    def _stop(self) -> None:
        with self._turn:
            self._stopped = True
            self._turn.notify_all()

    def _complete(self, request: Request) -> Response:
        response = as_response(self.provider.complete(request), self.provider)
        if response.fault is None and not response.text.strip():
            return replace(response, fault="the reply was empty")
        return response

    def _reserve(self, request: Request) -> Request:
        """Waits until the call cannot break a cap, whatever the calls in flight turn out to use."""
        with self._turn:
            while not self._stopped:
                if self._max_calls is not None and self.calls + self._in_flight >= self._max_calls:
                    if not self._in_flight:
                        raise self._cap_error(f"the cap of {self._max_calls:,} calls is reached")
                elif allowed := self._within_token_cap(request):
                    self._in_flight += 1
                    self._committed += _most_tokens(allowed)
                    return allowed
                elif not self._in_flight:
                    raise self._token_cap_error(request)
                self._turn.wait()
            raise _Stopped

    def _within_token_cap(self, request: Request) -> Request | None:
        if self._max_tokens is None:
            return request
        room = self._max_tokens - self._committed - _most_input(request)
        # A reply gets less than its full length only when waiting would free nothing.
        needed = self._full_output if self._in_flight else _SMALLEST_USEFUL_OUTPUT
        if room < min(needed, self._full_output):
            return None
        return replace(request, output_limit=min(room, self._full_output))

    def _settle(self, request: Request, response: Response | None) -> None:
        with self._turn:
            self._in_flight -= 1
            self._turn.notify_all()
            if response is not None and response.cached:
                self._committed -= _most_tokens(request)
                self.cached_calls += 1
                return
            self.calls += 1
            if response is not None:
                self.input_tokens += response.input_tokens
                self.output_tokens += response.output_tokens
                reported = response.input_tokens + response.output_tokens
                spent = reported or estimate_tokens(request.prompt + response.text)
                self._committed += spent - _most_tokens(request)

    def _token_cap_error(self, request: Request) -> ProviderError:
        return self._cap_error(
            f"the cap of {self._max_tokens:,} tokens leaves too few for another whole reply "
            f"({self._committed:,} used, and its prompt may take {_most_input(request):,})"
        )

    def _cap_error(self, problem: str) -> ProviderError:
        if self._cache:
            return ProviderError(f"{problem}. Finished calls are cached, so a rerun resumes")
        return ProviderError(f"{problem}; raise it and run again")


def _most_input(request: Request) -> int:
    # The tokenizer is unknown, but none makes more tokens than there are bytes.
    return len(request.prompt.encode(errors="replace")) + _CHAT_TEMPLATE_TOKENS


def _most_tokens(request: Request) -> int:
    return _most_input(request) + (request.output_limit or 0)
