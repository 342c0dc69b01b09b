"""The provider interface: one method, and a few facts about the model behind it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from rulec.llm.brief import Brief

TRUNCATED = "the reply was cut off at the output limit"
REFUSED = "the model refused to answer"


@dataclass(frozen=True)
class Request:
    prompt: str
    member: int
    brief: Brief | None = None
    """The prompt's content as data. None in a repair round."""
    output_limit: int | None = None
    """Set under a cap on tokens: the most that this reply may use."""


@dataclass(frozen=True)
class Response:
    text: str
    input_tokens: int = 0
    output_tokens: int = 0
    fault: str | None = None
    """Why the reply is not whole, such as truncation or a refusal. It is then never used."""
    cached: bool = False


class Provider(ABC):
    """Subclass this and implement `complete` to use any model."""

    name: str = "custom"
    """Recorded in the model file, as in `anthropic:MODEL`. Never holds a key."""
    destination: str | None = None
    """The host that prompts travel to, or None if they stay in this process."""
    concurrency: int = 1
    can_repair: bool = True
    reads_examples: bool = True
    """False if the model is never shown the brief's labelled rows."""
    fixed_members: int | None = None
    """Set by a provider that has only so many replies."""
    cache_identity: str | None = None
    """The model and each setting that changes its replies. None turns the reply cache off."""
    output_limit: int | None = None
    """The most tokens that one reply can use, if that is known."""
    makes_calls: bool = True
    """False if the replies exist already, so that they count towards no total and no cap."""

    @abstractmethod
    def complete(self, request: Request) -> Response:
        """The model's reply. Raises `ProviderError` if there is none to be had."""

    def prepare(self, requests: Sequence[Request]) -> None:  # noqa: B027 (optional hook)
        """Sees every member's request first, so that shared work is done once."""

    def preview(self, request: Request) -> str:
        """Exactly what the model would be shown for this request, without running it."""
        return request.prompt
