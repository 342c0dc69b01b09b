"""Random text that comes near enough to rules to reach every corner of the reader."""

from pathlib import Path

_SPELLINGS = Path(__file__).with_name("spellings.txt").read_text(encoding="utf-8")
_LAYOUTS = Path(__file__).with_name("layouts.txt").read_text(encoding="utf-8")
_RULES = [side for line in _SPELLINGS.splitlines() for side in line.split(" => ")]
_RULES += [line.split(" => ")[0].lstrip("@").replace("⏎", "\n") for line in _LAYOUTS.splitlines()]
_PIECES = [
    *dict.fromkeys(_SPELLINGS.split()),
    *"()[]{}|`*_\"'\\#,.:;-–—%²\t\n\r\x00\ud800İ٣",
    *["\n- ", "\n1. ", "\n### ", "\nClass ", "\nStep 1", "\n=====\n", "<think>", "**", "\n```\n"],
]


def soup(random):
    words = random.choice(_RULES).split(" ")
    for _ in range(random.randint(0, 4)):
        start = random.randint(0, len(words))
        new = random.choice([[], [random.choice(_PIECES)], random.choice(_RULES).split(" ")])
        words[start : start + random.randint(0, 1)] = new
    return "".join(word + random.choice([" "] * 7 + [""]) for word in words)
