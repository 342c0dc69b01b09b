"""Drafting time for 20 members, concurrent against serial, through each SDK.

    python -m benchmarks.hosted [--delay SECONDS]

The server is the test suite's mock on loopback, which answers after a fixed delay. The
concurrent run goes first, so it also pays for importing the SDK.
"""

import argparse
import os
import tempfile
import time

from rulec.llm.drafting import draft_members
from rulec.llm.registry import resolve_provider
from tests.llm.mocks import CLEAN, SCHEMA, briefs, loopback

MEMBERS = 20


def timed(llm: str, url: str, *, cache: bool, concurrency: int | None = None) -> tuple[float, int]:
    provider = resolve_provider(llm, base_url=url, options={"concurrency": concurrency})
    start = time.perf_counter()
    drafts = draft_members(provider, briefs(MEMBERS), SCHEMA, cache=cache)
    assert len(drafts.members) == MEMBERS
    return time.perf_counter() - start, drafts.log.calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--delay", type=float, default=2.0, help="seconds for each reply")
    delay = parser.parse_args().delay

    def reply(prompt: str) -> str:
        time.sleep(delay)
        return CLEAN

    print("| SDK | Serial | Concurrent | Ratio | Repeated fit |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, loopback(reply) as url:
        os.environ.update(RULEC_CACHE_DIR=folder, RULEC_SERVER_KEY="mock")
        for vendor in ("anthropic", "openai"):
            llm = f"{vendor}:mock"
            concurrent, _ = timed(llm, url, cache=True)
            repeated, calls = timed(llm, url, cache=True)
            serial, _ = timed(llm, url, cache=False, concurrency=1)
            print(
                f"| {vendor} | {serial:.1f} s | {concurrent:.1f} s | {concurrent / serial:.2f} "
                f"| {repeated:.2f} s, {calls} calls |"
            )


if __name__ == "__main__":
    main()
