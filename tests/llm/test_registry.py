import subprocess
import sys
from types import SimpleNamespace

import pytest

from rulec.errors import DataError, ProviderError
from rulec.llm.provider import Request
from rulec.llm.registry import resolve_provider
from tests.llm.mocks import CLEAN, Scripted


@pytest.mark.parametrize(
    "llm", ["", "gpt-6-sol", "openai", "anthropic: ", "replay:", None, Scripted]
)
def test_an_unknown_llm_lists_the_forms(llm):
    with pytest.raises(DataError, match="anthropic:MODEL"):
        resolve_provider(llm)


def test_turning_the_cache_off_reaches_the_local_model():
    assert resolve_provider("local", cache=False).cache is False


def test_a_model_name_may_hold_colons():
    assert resolve_provider("openai:qwen3:8b").model == "qwen3:8b"


def test_local_stays_local_whatever_keys_are_set(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "set")
    assert resolve_provider("local").destination is None


def test_naming_a_provider_imports_no_sdk():
    code = (
        "import sys; from rulec.llm.registry import resolve_provider as r; "
        "r('openai:m'); r('anthropic:m'); "
        "print({'openai', 'anthropic', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_provider_is_taken_as_it_is_and_settings_for_it_are_not_ignored():
    provider = Scripted(CLEAN)
    assert resolve_provider(provider, options={"effort": None}) is provider
    with pytest.raises(DataError, match="effort applies only"):
        resolve_provider(provider, options={"effort": "low"})


@pytest.mark.parametrize("reply", [CLEAN, SimpleNamespace(text=CLEAN)])
def test_any_object_with_complete_will_do(reply):
    provider = resolve_provider(SimpleNamespace(complete=lambda request: reply, concurrency=3))
    assert provider.complete(Request("", 0)).text == CLEAN
    assert (provider.concurrency, provider.cache_identity) == (3, None)


def test_a_reply_of_the_wrong_type_is_named():
    with pytest.raises(ProviderError, match="returned NoneType"):
        resolve_provider(SimpleNamespace(complete=lambda request: None)).complete(Request("", 0))


def test_replay_has_a_member_for_each_reply(tmp_path):
    path = tmp_path / "pasted.txt"
    path.write_bytes(b"Title\r\n========\r\none\r\n===== \r\ntwo\r\n=====\r\n\r\n")
    provider = resolve_provider(f"replay:{path}")
    assert (provider.fixed_members, provider.name) == (2, "replay:pasted.txt")
    assert provider.complete(Request("", 1)).text.strip() == "two"


def test_replay_needs_a_file_with_replies(tmp_path):
    path = tmp_path / "pasted.txt"
    with pytest.raises(DataError, match=r"pasted\.txt"):
        resolve_provider(f"replay:{path}")
    path.write_text("\n=====\n")
    with pytest.raises(DataError, match="no replies"):
        resolve_provider(f"replay:{path}")
