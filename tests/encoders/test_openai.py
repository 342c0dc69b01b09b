import io
import json

import httpx2
import joblib
import numpy as np
import polars as pl
import pytest

from rulec.encoders import OpenAIEncoder, SentenceEncoder, TableEncoder
from rulec.encoders.embedding import embed
from rulec.errors import DataError, ProviderError

MODEL = "openai:text-embedding-3-small"


def test_each_distinct_string_is_sent_once(server):
    vectors = embed(["a", "b", "a"], MODEL)
    embed(["b", "c"], MODEL)
    assert server.inputs == [["a", "b"], ["c"]]
    assert json.loads(server.requests[0].content)["model"] == "text-embedding-3-small"
    np.testing.assert_allclose(vectors, [server.vector(text) for text in "aba"], atol=1e-6)


def test_requests_keep_to_the_limits(server):
    strings = ["", *map(str, range(2500)), *(f"{n} " + "語" * 9000 for n in range(50))]
    assert embed(strings, MODEL).shape == (len(strings), 40)
    assert len(server.requests) == 3


def test_base_url_is_honoured_and_has_its_own_cache(server, monkeypatch):
    OpenAIEncoder().fit(["a", "b"])
    monkeypatch.setenv("OPENAI_BASE_URL", "http://configured.test/v1")
    OpenAIEncoder().fit(["a", "b"])
    OpenAIEncoder(base_url="http://given.test/v1").fit(["a", "b"])
    hosts = [request.url.host for request in server.requests]
    assert hosts == ["api.openai.com", "configured.test", "given.test"]


def test_only_openai_itself_needs_a_key(server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(ProviderError, match="OPENAI_API_KEY"):
        embed(["a"], MODEL)
    assert OpenAIEncoder(base_url="http://own.test/v1").fit_transform(["a", "b"]).any()


def test_openai_key_does_not_go_to_another_server(server, monkeypatch):
    OpenAIEncoder(base_url="http://other.test/v1").fit(["a", "b"])
    monkeypatch.setenv("RULEC_SERVER_KEY", "own")
    OpenAIEncoder(base_url="http://other.test/v1").fit(["c", "d"])
    OpenAIEncoder().fit(["a", "b"])
    keys = [request.headers["authorization"] for request in server.requests]
    assert keys == ["Bearer no-key-needed", "Bearer own", "Bearer sk-secret"]


def test_redirect_is_not_followed(server):
    server.reply = lambda _: httpx2.Response(307, headers={"location": "http://other.test/v1"})
    with pytest.raises(ProviderError, match="307"):
        embed(["a"], MODEL)
    assert len(server.requests) == 1


def test_missing_strings_are_not_sent_and_the_key_is_not_saved(server):
    encoder = OpenAIEncoder().fit(["a", None, " ", "", "b"])
    joblib.dump(encoder, saved := io.BytesIO())
    assert server.inputs == [["a", "b"]]
    assert b"sk-secret" not in saved.getvalue()


def test_refusal_hides_the_key_and_keeps_what_was_paid_for(server):
    refusal = httpx2.Response(401, json={"error": {"message": "bad key sk-secret"}})
    server.reply = lambda _: refusal if len(server.requests) == 2 else None
    strings = list(map(str, range(2050)))
    with pytest.raises(ProviderError, match=r"401.*bad key \[key\]"):
        embed(strings, MODEL)
    embed(strings, MODEL)
    assert server.inputs[-1] == ["2048", "2049"]


@pytest.mark.parametrize(
    "reply",
    [
        {"json": {"data": []}},
        {"json": {"data": [{"index": 0, "embedding": [1.0]}]}},
        {"json": {"data": [{"index": 0, "embedding": None}, {"index": 1, "embedding": None}]}},
        {"json": {"data": [{"index": 0, "embedding": [1]}, {"index": 1, "embedding": [1, 2]}]}},
        {"html": "<h1>Sign in</h1>"},
    ],
)
def test_unusable_reply(server, reply):
    server.reply = lambda _: httpx2.Response(200, **reply)
    with pytest.raises(ProviderError, match="text-embedding-3-small"):
        embed(["a", "b"], MODEL)


def test_nothing_is_sent_unless_openai_is_named(server, tiny_model, words):
    table = pl.DataFrame({"title": words(40)})
    TableEncoder(tiny_model).fit_transform(table)
    with pytest.raises(DataError, match="OpenAIEncoder"):
        SentenceEncoder(MODEL).fit(table)
    assert not server.requests
    TableEncoder(MODEL).fit_transform(table)
    assert server.inputs == [sorted(table["title"])]
