"""Embeddings from OpenAI's API, or from any server that speaks it."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import numpy as np
from numpy.typing import NDArray

from rulec.errors import DataError, ProviderError

if TYPE_CHECKING:
    from openai.types import CreateEmbeddingResponse

_HOME = "https://api.openai.com/v1"
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_MAX_INPUTS = 2048
# The API counts tokens. A token is at least one byte, so limits kept in bytes need no tokenizer.
_MAX_INPUT_BYTES = 8191
_MAX_REQUEST_BYTES = 300_000


@dataclass(frozen=True)
class OpenAIEmbedder:
    model: str
    base_url: str | None = None
    """None stands for `OPENAI_BASE_URL`, or else OpenAI itself."""

    def __post_init__(self) -> None:
        if not self.model:
            raise DataError("name the OpenAI model, as in openai:text-embedding-3-small")

    def identity(self) -> str:
        return json.dumps(["openai", self._url(), self.model])

    def batches(self, strings: Sequence[str]) -> Iterator[tuple[list[str], NDArray[np.float32]]]:
        import openai

        key = self._key()
        # A redirect would take the strings to a host that the user never named, and a proxy would
        # take them off a machine that they were meant to stay on.
        http = openai.DefaultHttpxClient(
            follow_redirects=False, trust_env=self._host() not in _THIS_MACHINE
        )
        try:
            # The SDK insists on a key, which a server of one's own may not need.
            with openai.OpenAI(
                api_key=key or "none", base_url=self._url(), http_client=http
            ) as client:
                for inputs in _requests(strings):
                    reply = client.embeddings.create(model=self.model, input=list(inputs.values()))
                    yield list(inputs), self._vectors(reply, len(inputs))
        # The SDK raises the last three when a reply is not what the API documents.
        except (openai.OpenAIError, AttributeError, TypeError, ValueError) as error:
            reason = str(error).replace(key, "[key]") if key else error
            raise ProviderError(f"cannot embed with openai:{self.model}: {reason}") from None

    def _url(self) -> str:
        return (self.base_url or _configured_url()).rstrip("/")

    def _host(self) -> str:
        return urlsplit(self._url()).hostname or ""

    def _key(self) -> str:
        """OpenAI's key must not travel to someone else's server just because it is set."""
        vendor_key = os.environ.get("OPENAI_API_KEY", "").strip()
        if f".{self._host()}".endswith(".api.openai.com"):
            if not vendor_key:
                raise ProviderError(f"set OPENAI_API_KEY to embed with openai:{self.model}")
            return vendor_key
        trusted = self._url() == _configured_url() or self._host() in _THIS_MACHINE
        return os.environ.get("RULEC_SERVER_KEY", "").strip() or (vendor_key if trusted else "")

    def _vectors(self, reply: "CreateEmbeddingResponse", count: int) -> NDArray[np.float32]:
        # The SDK does not validate replies.
        try:
            by_index = {item.index: item.embedding for item in reply.data}
            vectors = np.array([by_index[index] for index in range(count)], np.float32)
        except (AttributeError, KeyError, TypeError, ValueError):
            vectors = np.empty(0, np.float32)
        if vectors.ndim != 2 or not vectors.size:
            raise ProviderError(f"openai:{self.model} did not return one vector for each string")
        return vectors


def _configured_url() -> str:
    return (os.environ.get("OPENAI_BASE_URL") or _HOME).rstrip("/")


def _requests(strings: Sequence[str]) -> Iterator[dict[str, str]]:
    """Each request's strings, mapped to the text that is sent for them."""
    inputs: dict[str, str] = {}
    size = 0
    for string in strings:
        # The API refuses an empty input.
        sent = string[:_MAX_INPUT_BYTES].encode(errors="replace")[:_MAX_INPUT_BYTES] or b" "
        if len(inputs) == _MAX_INPUTS or size + len(sent) > _MAX_REQUEST_BYTES:
            yield inputs
            inputs, size = {}, 0
        inputs[string] = sent.decode(errors="ignore")
        size += len(sent)
    if inputs:
        yield inputs
