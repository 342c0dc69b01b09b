"""Matching names and categories: exactly, or else by case, spacing and Unicode look-alikes."""

import difflib
import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple

# Cyrillic and Greek letters that print like Latin ones, then typographic punctuation.
_LOOK_ALIKES = str.maketrans(
    "АВЕКМНОРСТХаеорсухіΑΒΕΖΗΙΚΜΝΟΡΤΥΧο‐‑‒–—−‘’“”",
    "ABEKMHOPCTXaeopcyxiABEZHIKMNOPTYXo------''\"\"",
    "\u00ad\u200b\u2060\ufeff",
)
# A gap between digits stays, because `1-2` is not `12`; so does the sign in `A-` or `-1`.
_GAP = re.compile(r"(?<=[^\W\d_])-(?=[^\W_])|(?<=\d)-(?=[^\W\d_])|(?<!\d)[\s_]+|[\s_]+(?![\d\s_])")
_PIECE = re.compile(r"\s*(?:[^\W_²]+|\S)")
_CONTINUES = re.compile(r"(?<=[^\W_])[^\W_²]|(?<=\w)_+[^\W_]|(?<=_)[^\W_]|(?<=\d)\.\d")
_WORD_START = re.compile(r"(?<!\w)\S")
_MOST_SEPARATORS = 8


@lru_cache(maxsize=8192)
def fold(text: str) -> str:
    """One key for all the spellings that a reader takes for the same name."""
    if text.isascii():
        return text.lower() if text.isalnum() else _GAP.sub("", text.strip()).lower()
    plain = unicodedata.normalize("NFKC", text).replace("≤", "<=").replace("≥", ">=")
    # Look-alikes are mapped in upper case, so that both cases of a letter get one key.
    return _GAP.sub("", plain.upper().translate(_LOOK_ALIKES).strip()).casefold()


class Match(NamedTuple):
    end: int
    words: tuple[str, ...]
    """More than one means that the spelling is ambiguous."""


class Vocabulary:
    """The column names of a table, or the categories of a column."""

    def __init__(self, words: Iterable[str]) -> None:
        self._words = dict.fromkeys(words)

    def __contains__(self, word: str) -> bool:
        return word in self._words

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vocabulary) and self._words == other._words

    @cached_property
    def _by_key(self) -> dict[str, tuple[str, ...]]:
        groups: dict[str, list[str]] = {}
        for word in self._words:
            groups.setdefault(fold(word), []).append(word)
        return {key: tuple(group) for key, group in groups.items() if key}

    @cached_property
    def _keys(self) -> list[str]:
        return sorted(self._by_key)

    def lookup(self, text: str) -> tuple[str, ...]:
        """The words that `text` spells: the exact one, or else all that differ only loosely."""
        return (text,) if text in self._words else self._by_key.get(fold(text), ())

    def longest_at(self, text: str, start: int) -> Match | None:
        """The longest word that `text` spells from `start`, ending at a word boundary."""
        best, keys, end, longest, stalled = None, self._keys, start, 0, 0
        while piece := _PIECE.match(text, end):
            end = piece.end()
            written = text[start:end]
            key = fold(written)
            found = self._by_key.get(key)
            if found and not _CONTINUES.match(text, end):
                if written in self._words:
                    best = Match(end, (written,))
                # With columns `a`, `b` and `ab`, the text `a-b` is a subtraction.
                elif not (best and text[best.end] in "-−–²") and written[-1] != "_":
                    best = Match(end, found)
            stem = key.rstrip("-_")
            place = bisect_left(keys, stem)
            # Separators do not lengthen the stem, so a long run of them must end the search.
            longest, stalled = len(stem), stalled + 1 if len(stem) == longest else 0
            if place == len(keys) or not keys[place].startswith(stem) or stalled > _MOST_SEPARATORS:
                break
        return best

    def mentions(self, text: str) -> list[tuple[int, Match]]:
        """Each whole word that `text` spells, with its start. `very good` holds no `good`."""
        found: list[tuple[int, Match]] = []
        for word in _WORD_START.finditer(text):
            is_past = not found or word.start() >= found[-1][1].end
            if is_past and (match := self.longest_at(text, word.start())):
                found.append((word.start(), match))
        return found

    def closest(self, text: str, cutoff: float = 0.6) -> str | None:
        """A word to suggest for a misspelling."""
        key = fold(text)[:80]
        # Only neighbours in sorted order are scored, so huge vocabularies stay quick.
        place = bisect_left(self._keys, key)
        nearby = self._keys[max(0, place - 150) : place + 150]
        matches = difflib.get_close_matches(key, nearby, n=1, cutoff=cutoff)
        return self._by_key[matches[0]][0] if matches else None
