import os
import signal
import stat
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from rulec.errors import ProviderError
from rulec.llm.drafting import draft_members
from rulec.llm.provider import TRUNCATED, Provider, Response
from rulec.llm.registry import resolve_provider
from tests.llm.mocks import CLEAN, PATIENCE, SCHEMA, Scripted, Stalling, briefs, loopback

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and file modes")


def draft(provider, members=20, **settings):
    return draft_members(provider, briefs(members), SCHEMA, **settings)


def cached_files():
    return list(Path(os.environ["RULEC_CACHE_DIR"], "replies").glob("[!.]*"))


class Greedy(Provider):
    """Uses every token that it may, and needs `length` of them for a whole reply."""

    concurrency, cache_identity, output_limit = 8, "greedy", 1_000

    def __init__(self, length=0):
        self.length, self.spent = length, []

    def complete(self, request):
        used = (len(request.prompt.encode()), request.output_limit or self.output_limit)
        self.spent.append(sum(used))
        threading.Event().wait(0.01)
        return Response(CLEAN, *used, fault=TRUNCATED if used[1] < self.length else None)


def test_a_repeated_fit_makes_no_call():
    first, second = draft(Scripted(CLEAN)), draft(Scripted("unused"), max_calls=0)
    assert second.members == first.members
    assert (first.log.calls, second.log.calls, second.log.cached_calls) == (20, 0, 20)


def test_the_cache_can_be_turned_off():
    assert draft(Scripted(CLEAN), cache=False).log.calls == 20
    assert not cached_files()


def test_another_prompt_or_model_misses_the_cache():
    provider = Scripted(CLEAN)
    draft(provider, 1)
    assert draft_members(provider, briefs(task="Other?"), SCHEMA).log.calls == 1
    provider.cache_identity = "other"
    assert draft(provider, 1).log.calls == 1


def test_a_damaged_entry_is_a_miss():
    draft(Scripted(CLEAN), 2)
    cached_files()[0].write_text('{"text": "Class')
    assert draft(Scripted(CLEAN), 2).log.calls == 1


@posix_only
def test_the_cache_is_private_and_holds_no_prompt():
    draft(Scripted(CLEAN), 1)
    [path] = cached_files()
    assert [stat.S_IMODE(p.stat().st_mode) for p in (path, path.parent)] == [0o600, 0o700]
    assert "187" not in path.read_text()


def test_members_run_together_within_the_bound():
    wave, threads = threading.Barrier(5, timeout=PATIENCE), set()

    class Waiting(Provider):
        concurrency = 5

        def complete(self, request):
            threads.add(threading.get_ident())
            wave.wait()
            return f'Class "yes":\n- `Age` > {request.member}'

    members = draft(Waiting()).members
    assert [rules[0].condition.right.value for rules in members] == list(range(20))
    assert len(threads) == 5


def test_the_cap_on_calls_is_exact_and_a_rerun_resumes():
    provider = Greedy()
    with pytest.raises(ProviderError, match=r"cap of 11 calls.*rerun resumes"):
        draft(provider, max_calls=11)
    assert len(provider.spent) == 11
    assert draft(provider, max_calls=9).log.cached_calls == 11


@pytest.mark.parametrize("cap", [0, 2_400, 7_000, 30_000])
def test_the_cap_on_tokens_is_never_overshot(cap):
    provider = Greedy()
    with pytest.raises(ProviderError, match="rerun resumes"):
        draft(provider, max_tokens=cap)
    assert cap - 3_000 < sum(provider.spent) <= cap


def test_a_reply_cut_by_the_cap_stops_the_fit_and_does_not_shrink_the_model():
    provider = Greedy()
    draft(provider, 1, cache=False)
    with pytest.raises(ProviderError, match="cap of"):
        draft(Greedy(length=1_000), 1, max_tokens=provider.spent[0])


def test_no_resumption_is_promised_without_a_cache():
    with pytest.raises(ProviderError, match="raise it and run again"):
        draft(Greedy(), max_calls=1, cache=False)


def test_after_a_failure_calls_in_flight_are_kept():
    together = threading.Barrier(8, timeout=PATIENCE)

    class Failing(Greedy):
        def complete(self, request):
            together.wait()
            if request.member == 0:
                raise ProviderError("down")
            return super().complete(request)

    with pytest.raises(ProviderError, match="down"):
        draft(Failing(), 8)
    assert draft(Greedy(), 8).log.calls == 1


@posix_only
def test_ctrl_c_waits_for_no_call_and_keeps_the_finished_ones():
    code = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from rulec.llm.drafting import draft_members\n"
        "from rulec.llm.registry import resolve_provider\n"
        "from tests.llm.mocks import SCHEMA, briefs\n"
        "draft_members(resolve_provider('openai:m', base_url=sys.argv[1]), briefs(20), SCHEMA)"
    )
    server = Stalling(lambda prompt: CLEAN, answers=6)
    with loopback(server.reply) as url:
        command = [sys.executable, "-c", code, url]
        child = subprocess.Popen(command, cwd=Path(__file__).parents[2], stderr=subprocess.DEVNULL)
        try:
            server.wait_until_stalled(10)
            child.send_signal(signal.SIGINT)
            assert child.wait(PATIENCE) != 0
        finally:
            child.kill()
            server.release()
        log = draft(resolve_provider("openai:m", base_url=url)).log
    assert (log.cached_calls, log.calls) == (6, 14)
