"""What the hosted providers share: settings, one client and plain errors."""

import importlib
import json
import threading
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Literal
from urllib.parse import urlsplit

from pydantic import (
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from rulec.endpoint import Endpoint
from rulec.errors import DataError, ProviderError
from rulec.grammar.schema import Record
from rulec.llm.provider import Provider, Request, Response
from rulec.llm.quoting import excerpt

_CLIENT_LOCK = threading.Lock()


class Options(Record):
    """Request settings. One that is None is not sent, because models differ in what they take."""

    temperature: NonNegativeFloat | None = None
    effort: str | None = None
    max_output_tokens: PositiveInt | None = None
    timeout: PositiveFloat = 600.0
    retries: NonNegativeInt = 2
    concurrency: PositiveInt = 10
    api: Literal["responses", "chat"] | None = None


class HostedProvider(Provider):
    """A model behind an SDK. Keys are read from the environment and never held here.

    `http_client` makes the `httpx2.Client` to use, for a proxy or a private certificate.
    """

    vendor: ClassVar[str]
    """Names the SDK's module and its environment variables."""
    sdk_error: ClassVar[str]

    def __init__(
        self,
        model: str,
        *,
        base_url: str | None = None,
        http_client: Callable[[], Any] | None = None,
        **options: Any,
    ) -> None:
        self.model = model
        self.options = _checked(options)
        self._endpoint = Endpoint(self.vendor, base_url)
        self.destination = self._endpoint.destination
        self._http_client = http_client
        self._client: Any = None
        self.name = f"{self.vendor}:{model}"
        self.concurrency = self.options.concurrency
        self.output_limit = self.options.max_output_tokens
        settings = self.options.model_dump(exclude={"timeout", "retries", "concurrency"})
        place = [self.destination, urlsplit(self._endpoint.url).path]
        self.cache_identity = json.dumps([self.name, place, settings])

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.model!r}, at {self.destination})"

    def __getstate__(self) -> dict[str, Any]:
        # The client holds the key, sockets and locks. A copy makes its own.
        return {**self.__dict__, "_client": None}

    @abstractmethod
    def _connect(self, key: str | None, **settings: Any) -> Any:
        """The SDK's client. `key` is None if the vendor's own service is named and none is set."""

    @abstractmethod
    def _ask(self, client: Any, prompt: str, output_limit: int | None) -> Response: ...

    def complete(self, request: Request) -> Response:
        sdk, client = self._shared_client()
        try:
            return self._ask(client, request.prompt, request.output_limit or self.output_limit)
        except sdk.APITimeoutError:
            problem = f"did not answer within {self.options.timeout:g} s; raise the timeout"
        except sdk.APIConnectionError as error:
            problem = f"could not be reached: {_without_keys(error.__cause__ or error, client)}"
        except sdk.APIStatusError as error:
            said = _without_keys(_server_message(error.body), client)
            problem = f"{self._meaning(error.status_code)} (HTTP {error.status_code}): {said}"
        except getattr(sdk, self.sdk_error) as error:
            problem = f"could not be asked: {_without_keys(error, client)}"
        except (AttributeError, LookupError, TypeError, ValueError):
            # The SDKs do not validate replies, so a web page or a stray object surfaces here.
            problem = f"did not answer as the {self.vendor} API does; check the base URL"
        # Raised outside the handlers, because the SDK's error holds the request and its key.
        raise ProviderError(f"{self.name}: {self.destination} {problem}")

    def _shared_client(self) -> tuple[Any, Any]:
        with _CLIENT_LOCK:
            sdk = importlib.import_module(self.vendor)
            try:
                self._client = self._client or self._connect(
                    self._endpoint.key(),
                    base_url=self._endpoint.url,
                    timeout=sdk.Timeout(self.options.timeout, connect=min(self.options.timeout, 5)),
                    max_retries=self.options.retries,
                    http_client=self._http_client()
                    if self._http_client
                    else self._endpoint.http_client(sdk),
                )
            except getattr(sdk, self.sdk_error) as error:
                raise ProviderError(f"{self.name} could not be set up: {error}") from None
            return sdk, self._client

    def _meaning(self, status: int) -> str:
        if status in (401, 403):
            return f"refused access; check {self._endpoint.key_variable}"
        if 300 <= status < 400:
            return "redirects elsewhere, which is not followed; name the final address"
        if status == 404:
            return "knows no such model or address"
        if status == 429:
            return "reports a rate limit or a spent quota; lower the concurrency, or wait"
        return "failed" if status >= 500 else "rejected the request"


def given(**settings: Any) -> dict[str, Any]:
    """The settings that have a value."""
    return {name: value for name, value in settings.items() if value is not None}


def tokens(usage: object, *fields: str) -> int:
    """The sum of some counts, any of which a server may leave out."""
    return sum(getattr(usage, field, None) or 0 for field in fields)


def _checked(options: dict[str, Any]) -> Options:
    try:
        return Options(**given(**options))
    except ValidationError as error:
        fault = error.errors()[0]
    name = fault["loc"][0]
    if fault["type"] == "extra_forbidden":
        raise DataError(f"{name!r} is not a request setting; use {', '.join(Options.model_fields)}")
    raise DataError(f"the request setting {name!r} is wrong: {fault['msg'].lower()}")


def _server_message(body: object) -> object:
    while isinstance(body, dict) and (inner := body.get("error") or body.get("message")):
        body = inner
    return body or "no reason given"


def _without_keys(said: object, client: Any) -> str:
    """Some servers repeat the key that they reject."""
    text = str(said)
    for key in (client.api_key, getattr(client, "auth_token", None), client.base_url.password):
        if key:
            text = text.replace(key, "[key]")
    return excerpt(text, 300)
