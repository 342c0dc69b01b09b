"""From what the user names as `llm` to a provider. Nothing heavy is imported or contacted."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from rulec.errors import DataError, ProviderError
from rulec.llm.anthropic_provider import AnthropicProvider
from rulec.llm.hosted import HostedProvider, given
from rulec.llm.openai_provider import OpenAIProvider
from rulec.llm.provider import Provider, Request, Response
from rulec.llm.replay import ReplayProvider

_HOSTED: dict[str, type[HostedProvider]] = {
    "anthropic": AnthropicProvider,
    "openai": OpenAIProvider,
}
_FORMS = "local, local:MODEL, anthropic:MODEL, openai:MODEL or replay:FILE"


def resolve_provider(
    llm: str | Provider,
    *,
    base_url: str | None = None,
    options: Mapping[str, Any] | None = None,
    cache: bool = True,
) -> Provider:
    """The provider that `llm` names. `options` are the fields of `hosted.Options`."""
    settings = given(**{**(options or {}), "base_url": base_url})
    scheme, _, argument = llm.partition(":") if isinstance(llm, str) else ("", "", "")
    if scheme in _HOSTED and argument.strip():
        return _HOSTED[scheme](argument.strip(), **settings)
    if scheme == "local":
        from rulec.llm.local.provider import LocalProvider

        provider: Provider = LocalProvider(argument or None, cache=cache)
    elif scheme == "replay" and argument:
        provider = ReplayProvider(argument)
    elif isinstance(llm, Provider):
        provider = llm
    elif not isinstance(llm, type) and callable(getattr(llm, "complete", None)):
        provider = _Adapter(llm)
    elif isinstance(llm, str):
        raise DataError(f"cannot use the LLM {llm!r}: write {_FORMS}")
    else:
        raise DataError(f"llm must be {_FORMS}, or an object with a method complete(request)")
    if settings:
        raise DataError(
            f"{next(iter(settings))} applies only to anthropic:MODEL and openai:MODEL, "
            f"not to {provider.name}"
        )
    return provider


def as_response(reply: object, provider: Provider) -> Response:
    """What a user's own `complete` returned: a response, a string or an object with `text`."""
    if isinstance(reply, str):
        return Response(reply)
    if not isinstance(getattr(reply, "text", None), str):
        kind = type(reply).__name__
        raise ProviderError(f"{provider.name} returned {kind}, not a string or a Response")
    return Response(**given(**{f.name: getattr(reply, f.name, None) for f in fields(Response)}))


class _Adapter(Provider):
    """An object that has `complete`, and perhaps other parts of the interface."""

    def __init__(self, inner: Any) -> None:
        self._inner = inner
        self.name = f"custom:{type(inner).__name__}"
        for fact in Provider.__annotations__:
            if (value := getattr(inner, fact, None)) is not None:
                setattr(self, fact, value)

    def complete(self, request: Request) -> Response:
        return as_response(self._inner.complete(request), self)

    def prepare(self, requests: Sequence[Request]) -> None:
        if hasattr(self._inner, "prepare"):
            self._inner.prepare(requests)
