import copy
import socket
import threading
import traceback

import httpx2
import joblib
import pytest

from rulec.errors import DataError, ProviderError
from rulec.llm.provider import REFUSED, TRUNCATED, Request
from rulec.llm.registry import resolve_provider
from tests.llm.mocks import APIS, CLEAN, KEY, Says, Service, failure, loopback, prompt_of

REQUEST = Request("Write rules.", 0)
each_api = pytest.mark.parametrize("api", APIS)


@pytest.fixture(autouse=True)
def keys(private_environment, monkeypatch, tmp_path):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_CONFIG_DIR", str(tmp_path))
    monkeypatch.delenv("RULEC_SERVER_KEY", raising=False)


@pytest.mark.parametrize(
    ("api", "sent"),
    [
        ("anthropic", {"model", "messages", "max_tokens"}),
        ("responses", {"model", "input", "store"}),
        ("chat", {"model", "messages", "store"}),
    ],
)
def test_nothing_unasked_is_sent_and_nothing_is_stored(api, sent):
    service = Service(Says(CLEAN))
    response = service.provider(api).complete(REQUEST)
    assert (response.text, response.fault) == (CLEAN, None)
    assert (response.input_tokens, response.output_tokens) == (100, 50)
    [body] = service.bodies
    assert set(body) == sent
    assert prompt_of(body) == REQUEST.prompt
    assert not body.get("store")
    assert service.requests[0].headers["authorization"] == f"Bearer {KEY}"


@pytest.mark.parametrize(
    ("api", "sent"),
    [
        ("anthropic", {"max_tokens": 900, "output_config": {"effort": "low"}}),
        ("responses", {"max_output_tokens": 900, "reasoning": {"effort": "low"}, "temperature": 0}),
        ("chat", {"max_tokens": 900, "reasoning_effort": "low", "temperature": 0}),
    ],
)
def test_settings_take_each_apis_own_names(api, sent):
    service = Service(Says(CLEAN))
    options = {"effort": "low", "max_output_tokens": 900, "temperature": sent.get("temperature")}
    service.provider(api, **options).complete(REQUEST)
    assert sent.items() <= service.bodies[0].items()


@each_api
@pytest.mark.parametrize(("ending", "fault"), [("cut", TRUNCATED), ("refused", REFUSED)])
def test_a_reply_that_is_not_whole_says_so(api, ending, fault):
    assert Service(Says("- x > 12", ending)).provider(api).complete(REQUEST).fault == fault


def test_a_chat_reply_with_no_stated_ending_is_not_trusted():
    body = {"choices": [{"message": {"content": CLEAN}}]}
    response = Service(httpx2.Response(200, json=body)).provider("chat").complete(REQUEST)
    assert "ended early" in response.fault


@each_api
def test_rate_limits_and_server_errors_are_retried(api):
    service = Service(failure(429), failure(503), Says(CLEAN))
    assert service.provider(api).complete(REQUEST).text == CLEAN
    assert len(service.requests) == 3


@each_api
@pytest.mark.parametrize(
    ("step", "attempts", "said"),
    [
        (failure(429), 3, "rate limit"),
        (failure(429, retry_after="3600"), 1, "rate limit"),
        (failure(500), 3, "HTTP 500"),
        (failure(404), 1, "no such model"),
        (failure(400, "effort is unknown"), 1, "effort is unknown"),
        (httpx2.Response(200, html="<p>Sign in</p>"), 1, "check the base URL"),
        (httpx2.Response(200, json={}), 1, "check the base URL"),
    ],
)
def test_a_failure_gets_one_layer_of_retries_and_a_plain_message(api, step, attempts, said):
    service = Service(step)
    with pytest.raises(ProviderError, match=said):
        service.provider(api).complete(REQUEST)
    assert len(service.requests) == attempts


@each_api
def test_a_bad_key_is_named_but_never_shown(api):
    service = Service(failure(401, f"Incorrect key: {KEY}"))
    with pytest.raises(ProviderError, match="_API_KEY") as caught:
        service.provider(api).complete(REQUEST)
    assert KEY not in "".join(traceback.format_exception(caught.value))
    assert len(service.requests) == 1


@pytest.mark.parametrize(("api", "vendor"), [("anthropic", "ANTHROPIC"), ("responses", "OPENAI")])
def test_a_missing_key_is_reported_before_anything_is_sent(api, vendor, monkeypatch):
    monkeypatch.delenv(f"{vendor}_API_KEY")
    monkeypatch.delenv("ANTHROPIC_CONFIG_DIR")
    monkeypatch.setenv("HOME", "/nonexistent")
    service = Service(Says(CLEAN))
    provider = service.provider(api)
    with pytest.raises(ProviderError, match=f"set {vendor}_API_KEY"):
        provider.complete(REQUEST)
    assert not service.requests


@pytest.mark.parametrize("api", ["anthropic", "chat"])
def test_a_vendors_key_does_not_go_to_another_host(api, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", KEY)
    service = Service(Says(CLEAN))
    service.provider(api, base_url="https://models.invalid/v1").complete(REQUEST)
    assert KEY not in str(dict(service.requests[0].headers))
    monkeypatch.setenv("RULEC_SERVER_KEY", "its-own")
    service.provider(api, base_url="https://models.invalid/v1").complete(REQUEST)
    assert service.requests[1].headers["authorization"] == "Bearer its-own"


@pytest.mark.parametrize("vendor", ["anthropic", "openai"])
def test_a_server_of_ones_own_needs_no_key(vendor, monkeypatch):
    monkeypatch.delenv(f"{vendor.upper()}_API_KEY")
    with loopback(lambda prompt: CLEAN) as url:
        monkeypatch.setenv(f"{vendor.upper()}_BASE_URL", url)
        provider = resolve_provider(f"{vendor}:some-model")
        assert provider.complete(REQUEST).text == CLEAN
    assert url.endswith(provider.destination)


@pytest.mark.parametrize("vendor", ["anthropic", "openai"])
def test_a_silent_server_times_out(vendor):
    done = threading.Event()
    with loopback(lambda prompt: done.wait(60) and CLEAN) as url:
        options = {"timeout": 0.2, "retries": 0}
        provider = resolve_provider(f"{vendor}:some-model", base_url=url, options=options)
        with pytest.raises(ProviderError, match=r"within 0\.2 s"):
            provider.complete(REQUEST)
        done.set()


@pytest.mark.parametrize("vendor", ["anthropic", "openai"])
def test_a_proxy_never_sees_a_prompt_meant_for_this_machine(vendor, monkeypatch):
    with loopback(lambda prompt: CLEAN) as url, loopback(lambda prompt: "proxied") as proxy:
        monkeypatch.setenv("http_proxy", proxy)
        monkeypatch.setenv("no_proxy", "")
        assert resolve_provider(f"{vendor}:m", base_url=url).complete(REQUEST).text == CLEAN


@pytest.mark.parametrize("vendor", ["anthropic", "openai"])
def test_a_redirect_is_not_followed(vendor):
    with loopback(lambda prompt: CLEAN) as other, loopback(None, moved_to=other) as url:
        provider = resolve_provider(f"{vendor}:m", base_url=url)
        with pytest.raises(ProviderError, match="redirects"):
            provider.complete(REQUEST)


def test_a_server_that_is_not_listening_is_named():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        provider = resolve_provider(
            "openai:m", base_url=f"http://{address}", options={"retries": 0}
        )
        with pytest.raises(ProviderError, match=f"{address} could not be reached"):
            provider.complete(REQUEST)


@pytest.mark.parametrize("vendor", ["anthropic", "openai"])
def test_a_used_provider_can_be_copied_and_holds_no_key(vendor, tmp_path):
    with loopback(lambda prompt: CLEAN) as url:
        provider = resolve_provider(f"{vendor}:some-model", base_url=url)
        provider.complete(REQUEST)
        joblib.dump(provider, tmp_path / "provider")
        assert KEY.encode() not in (tmp_path / "provider").read_bytes()
        assert copy.deepcopy(provider).complete(REQUEST).text == CLEAN


def test_a_password_in_the_url_is_not_repeated():
    provider = resolve_provider("openai:m", base_url="https://me:hunter2@models.invalid:81/v1")
    assert provider.destination == "models.invalid:81"
    assert "hunter2" not in repr(provider) + provider.name + provider.cache_identity


def test_only_what_changes_a_reply_changes_the_cache_identity():
    def identity(llm="openai:m", base_url=None, **options):
        return resolve_provider(llm, base_url=base_url, options=options).cache_identity

    assert identity() == identity(timeout=5, concurrency=2, retries=0, effort=None)
    others = [identity("openai:n"), identity("anthropic:m"), identity(effort="low")]
    others += [identity(temperature=0), identity(base_url="http://localhost/v1")]
    assert len({identity(), *others}) == 6


@pytest.mark.parametrize(
    ("llm", "settings", "said"),
    [
        ("anthropic:m", {"options": {"temperature": 0.5}}, "takes no temperature"),
        ("openai:m", {"options": {"concurrency": 0}}, "'concurrency' is wrong"),
        ("openai:m", {"options": {"api_key": KEY}}, "not a request setting"),
        ("openai:m", {"base_url": "localhost:8080"}, "base URL"),
        ("openai:m", {"base_url": "http://localhost:port"}, "base URL"),
    ],
)
def test_bad_settings_are_refused(llm, settings, said):
    with pytest.raises(DataError, match=said) as caught:
        resolve_provider(llm, **settings)
    assert KEY not in "".join(traceback.format_exception(caught.value))
