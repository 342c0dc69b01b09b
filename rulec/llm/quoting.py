"""A table's text inside a prompt: quoted, on one line, and short.

A name that is too long is shown as a stand-in: its start and a tag made from the whole.
`restore` puts the real names back before a reply is parsed.
"""

import hashlib
import re
from collections.abc import Callable, Iterable

from rulec.grammar.printer import quote_name, quote_string
from rulec.grammar.schema import Schema

LONGEST_NAME = 100
_BREAKS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]+")
_TAG = re.compile(r"… #[0-9a-f]{8}")


def excerpt(text: str, limit: int) -> str:
    """At most `limit` characters, on one line."""
    line = _BREAKS.sub(" ", text[: limit + 1])
    return line[: limit - 1] + "…" if len(text) > limit else line


def show_name(name: str) -> str:
    return quote_name(_stand_in(name))


def show_label(label: str) -> str:
    """A category or class, which a reply must be able to name."""
    return quote_string(_stand_in(label))


def show_text(text: str, limit: int) -> str:
    """Prose, which no reply needs to repeat."""
    return quote_string(excerpt(text, limit))


class StandIns:
    """Translates between the names that a prompt shows and the real ones."""

    def __init__(self, schema: Schema, classes: Iterable[str]) -> None:
        labels = [*classes, *(label for column in schema.usable for label in column.categories)]
        pairs: list[tuple[str, Callable[[str], str]]] = [
            (c.name, quote_name) for c in schema.usable
        ]
        pairs += [(label, quote_string) for label in labels]
        self._real = {
            quote(short): quote(real) for real, quote in pairs if (short := _stand_in(real)) != real
        }

    def restore(self, reply: str) -> str:
        tags = set(_TAG.findall(reply))
        for shown, real in self._real.items():
            if shown[-12:-1] in tags:
                reply = reply.replace(shown, real)
        return reply

    def shorten(self, text: str) -> str:
        for shown, real in self._real.items():
            text = text.replace(real, shown)
        return text


def _stand_in(text: str) -> str:
    if len(text) <= LONGEST_NAME:
        return text
    tag = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:8]
    return f"{text[: LONGEST_NAME - 11]}… #{tag}"
