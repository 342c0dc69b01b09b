"""Whole fits against a hosted provider on loopback."""

import json
import subprocess
import sys
import zlib
from pathlib import Path

import polars as pl
import pytest
from sklearn.base import clone

import rulec
from rulec.llm.registry import resolve_provider
from tests.llm.mocks import KEY, Stalling, loopback

X = pl.DataFrame(
    {
        "Age": [20 + row * 7 % 50 for row in range(40)],
        "Glucose": [80.5 + row * 13 % 100 for row in range(40)],
        "Job": ["astronaut"] + ["clerk", "nurse", "cook"] * 13,
        "Postcode": ["AB1", "CD2"] * 20,
    }
)
Y = ["yes" if glucose > 125 else "no" for glucose in X["Glucose"]]


def rules_for(prompt):
    """Differs between members, so that a reply given to the wrong one changes the model."""
    shift = zlib.crc32(prompt.encode()) % 30
    return f'Class "no":\n- `Age` < {30 + shift}\nClass "yes":\n- `Glucose` > {110 + shift}\n'


def classifier(url, **settings):
    usual = {"task": "Diabetic?", "llm": "openai:m", "base_url": url, "head": "paper"}
    return rulec.RuleClassifier(**{**usual, **settings})


def saved(model, path):
    model.save(path)
    content = json.loads(path.read_text())
    return content, content["provenance"].pop("drafting")


def test_a_killed_fit_resumes_to_the_same_model(tmp_path):
    code = "import sys; from tests.llm.test_fit import *; classifier(sys.argv[1]).fit(X, Y)"
    server = Stalling(rules_for, answers=7)
    with loopback(server.reply) as url:
        child = subprocess.Popen([sys.executable, "-c", code, url], cwd=Path(__file__).parents[2])
        try:
            server.wait_until_stalled(10)
        finally:
            child.kill()
            child.wait()
            server.release()
        resumed, log = saved(classifier(url).fit(X, Y), tmp_path / "resumed.json")
        unbroken, _ = saved(classifier(url, cache=False).fit(X, Y), tmp_path / "unbroken.json")
    assert (log["cached_calls"], log["calls"]) == (7, 13)
    assert resumed == unbroken


@pytest.mark.parametrize("send_rows", [True, False])
def test_the_preview_is_what_is_sent_and_no_more_leaves(send_rows, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    sent = []
    with loopback(lambda prompt: sent.append(prompt) or rules_for(prompt)) as url:
        provider = resolve_provider("openai:m", base_url=url)
        model = classifier(None, llm=provider, exclude=["Postcode"], send_rows=send_rows)
        shown = model.prompts(X, Y)
        assert not sent
        clone(model).fit(X, Y).save(tmp_path / "model.json")
    assert sorted(sent) == sorted(shown)
    assert not any(part in "".join(sent) for part in ("Postcode", "AB1"))
    assert ("astronaut" in "".join(sent)) == ("Row:" in "".join(sent)) == send_rows
    assert not any(KEY in path.read_text() for path in tmp_path.rglob("*.json"))
