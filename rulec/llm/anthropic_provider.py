"""Anthropic's Messages API."""

import os
from typing import Any

from rulec.endpoint import SERVER_KEY
from rulec.errors import DataError
from rulec.llm.hosted import HostedProvider, given, tokens
from rulec.llm.provider import REFUSED, TRUNCATED, Response

# The API requires a limit, and counts thinking towards it.
_DEFAULT_OUTPUT_LIMIT = 16_000
_LONGEST_WAIT_SECONDS = 120
_FAULTS = {
    "end_turn": None,
    "max_tokens": TRUNCATED,
    "model_context_window_exceeded": "the reply was cut off at the end of the model's context",
    "refusal": REFUSED,
}


class AnthropicProvider(HostedProvider):
    vendor = "anthropic"
    sdk_error = "AnthropicError"

    def __init__(self, model: str, **settings: Any) -> None:
        super().__init__(model, **settings)
        if self.options.temperature is not None:
            raise DataError("Anthropic's API takes no temperature; members differ by their prompts")
        if self.options.api is not None:
            raise DataError("the request setting 'api' is for openai: models only")
        self.output_limit = self.options.max_output_tokens or _DEFAULT_OUTPUT_LIMIT

    def _connect(self, key: str | None, **settings: Any) -> Any:
        import anthropic

        settings["http_client"].event_hooks["response"].append(_decline_long_waits)
        # Gateways are commonly given a token in place of a key; the SDK then finds it itself.
        if self._endpoint.key_variable != SERVER_KEY and not os.environ.get(
            self._endpoint.key_variable
        ):
            key = None if os.environ.get("ANTHROPIC_AUTH_TOKEN") else key
        client = anthropic.Anthropic(api_key=key, **settings)
        if not (client.api_key or client.auth_token or client.credentials):
            raise self._endpoint.missing_key(self.name)
        return client

    def _ask(self, client: Any, prompt: str, output_limit: int | None) -> Response:
        effort = self.options.effort
        reply = client.messages.create(
            model=self.model,
            max_tokens=output_limit,
            messages=[{"role": "user", "content": prompt}],
            **given(output_config={"effort": effort} if effort else None),
        )
        inputs = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
        return Response(
            text="".join(block.text for block in reply.content if block.type == "text"),
            input_tokens=tokens(reply.usage, *inputs),
            output_tokens=tokens(reply.usage, "output_tokens"),
            fault=_FAULTS.get(reply.stop_reason, f"the reply ended early ({reply.stop_reason})"),
        )


def _decline_long_waits(response: Any) -> None:
    """The SDK would sleep in silence for as long as the server says, even for hours."""
    wait = response.headers.get("retry-after", "")
    if wait.isdecimal() and int(wait) > _LONGEST_WAIT_SECONDS:
        response.headers["x-should-retry"] = "false"
