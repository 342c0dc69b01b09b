import base64
import json
import string
import zlib
from functools import partial

import numpy as np
import pytest


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """The folder of a small random BERT that reads one letter at a time."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("tiny")
    symbols = list(string.ascii_lowercase + string.digits + ":")
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *symbols, *(f"##{s}" for s in symbols)]
    BertTokenizer(vocab={token: i for i, token in enumerate(tokens)}).save_pretrained(folder)
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(tokens),
        hidden_size=48,
        intermediate_size=64,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=64,
        initializer_range=0.2,
    )
    BertModel(config).save_pretrained(folder)
    return str(folder)


class EmbeddingServer:
    """OpenAI's embeddings endpoint, with its documented limits and one token for each byte."""

    def __init__(self):
        self.requests = []
        self.reply = None

    @property
    def inputs(self):
        return [json.loads(request.content)["input"] for request in self.requests]

    @staticmethod
    def vector(text):
        vector = np.random.default_rng(zlib.crc32(text.encode())).normal(size=40)
        return (vector / np.linalg.norm(vector)).astype("<f4")

    def __call__(self, request):
        import httpx2

        self.requests.append(request)
        if self.reply and (reply := self.reply(request)):
            return reply
        inputs = json.loads(request.content)["input"]
        sizes = [len(text.encode()) for text in inputs]
        if len(sizes) > 2048 or sum(sizes) > 300_000 or not all(0 < n <= 8192 for n in sizes):
            return httpx2.Response(400, json={"error": {"message": "past a limit"}})
        data = [
            {"index": index, "embedding": base64.b64encode(self.vector(text)).decode()}
            for index, text in enumerate(inputs)
        ]
        return httpx2.Response(200, json={"data": data[::-1]})


@pytest.fixture
def server(monkeypatch):
    """Answers whatever the real SDK sends."""
    import httpx2
    import openai

    handler = EmbeddingServer()
    client = partial(openai.DefaultHttpxClient, transport=httpx2.MockTransport(handler))
    monkeypatch.setattr(openai, "DefaultHttpxClient", client)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    return handler


@pytest.fixture
def words():
    """Makes distinct strings of random words."""

    def make(count, seed=0):
        letters = np.random.default_rng(seed).choice(list(string.ascii_lowercase), (count, 2, 6))
        return [" ".join(map("".join, row)) for row in letters]

    return make
