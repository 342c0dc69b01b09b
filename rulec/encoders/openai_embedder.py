"""Embeddings from OpenAI's API, or from any server that speaks it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from rulec.endpoint import Endpoint
from rulec.errors import DataError, ProviderError

if TYPE_CHECKING:
    from openai.types import CreateEmbeddingResponse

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
        return json.dumps(["openai", Endpoint("openai", self.base_url).url, self.model])

    def batches(self, strings: Sequence[str]) -> Iterator[tuple[list[str], NDArray[np.float32]]]:
        import openai

        endpoint = Endpoint("openai", self.base_url)
        if (key := endpoint.key()) is None:
            raise endpoint.missing_key(f"openai:{self.model}")
        http = endpoint.http_client(openai)
        try:
            with openai.OpenAI(api_key=key, base_url=endpoint.url, http_client=http) as client:
                for inputs in _requests(strings):
                    reply = client.embeddings.create(model=self.model, input=list(inputs.values()))
                    yield list(inputs), self._vectors(reply, len(inputs))
        # The SDK raises the last three when a reply is not what the API documents.
        except (openai.OpenAIError, AttributeError, TypeError, ValueError) as error:
            reason = str(error).replace(key, "[key]")
            raise ProviderError(f"cannot embed with openai:{self.model}: {reason}") from None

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
