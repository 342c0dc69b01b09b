"""OpenAI through the Responses API, and compatible servers through Chat Completions."""

from typing import Any

from rulec.llm.hosted import HostedProvider, given, tokens
from rulec.llm.provider import REFUSED, TRUNCATED, Response

_FAULTS = {"length": TRUNCATED, "max_output_tokens": TRUNCATED, "content_filter": REFUSED}


class OpenAIProvider(HostedProvider):
    vendor = "openai"
    sdk_error = "OpenAIError"

    def _connect(self, key: str | None, **settings: Any) -> Any:
        import openai

        if key is None:
            raise self._endpoint.missing_key(self.name)
        client = openai.OpenAI(api_key=key, **settings)
        # The SDK imports an API on first use, which several threads must not do at once.
        getattr(client, self._api)
        return client

    @property
    def _api(self) -> str:
        return self.options.api or ("responses" if self._endpoint.at_home else "chat")

    def _ask(self, client: Any, prompt: str, output_limit: int | None) -> Response:
        # Left to their defaults, both APIs may keep the prompt, and so the rows in it.
        common = given(model=self.model, store=False, temperature=self.options.temperature)
        ask = self._respond if self._api == "responses" else self._chat
        return ask(client, prompt, output_limit, common)

    def _respond(
        self, client: Any, prompt: str, output_limit: int | None, common: dict[str, Any]
    ) -> Response:
        reasoning = {"effort": self.options.effort} if self.options.effort else None
        reply = client.responses.create(
            input=prompt, **common, **given(max_output_tokens=output_limit, reasoning=reasoning)
        )
        parts = [part for item in reply.output if item.type == "message" for part in item.content]
        fault = REFUSED if any(part.type == "refusal" for part in parts) else None
        if reply.status != "completed":
            fault = _fault(getattr(reply.incomplete_details, "reason", None) or reply.status)
        return Response(
            text=reply.output_text,
            input_tokens=tokens(reply.usage, "input_tokens"),
            output_tokens=tokens(reply.usage, "output_tokens"),
            fault=fault,
        )

    def _chat(
        self, client: Any, prompt: str, output_limit: int | None, common: dict[str, Any]
    ) -> Response:
        # OpenAI's reasoning models reject the older name; Ollama lists no other.
        limit = {"max_completion_tokens" if self._endpoint.at_home else "max_tokens": output_limit}
        reply = client.chat.completions.create(
            messages=[{"role": "user", "content": prompt}],
            **common,
            **given(reasoning_effort=self.options.effort, **limit),
        )
        choice = reply.choices[0]
        fault = None if choice.finish_reason == "stop" else _fault(choice.finish_reason)
        return Response(
            text=choice.message.content or "",
            input_tokens=tokens(reply.usage, "prompt_tokens"),
            output_tokens=tokens(reply.usage, "completion_tokens"),
            fault=REFUSED if choice.message.refusal else fault,
        )


def _fault(reason: str | None) -> str:
    return _FAULTS.get(reason or "", f"the reply ended early ({reason or 'no reason given'})")
