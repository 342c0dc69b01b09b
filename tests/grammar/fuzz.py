"""A long fuzz, outside CI: `python -m tests.grammar.fuzz SECONDS`. Keep each find as a case."""

import random
import sys
import time

import rulec
from rulec.compiler.rewrite import format_text
from rulec.grammar.document import read_document
from tests.grammar.people import SCHEMA
from tests.grammar.soup import soup


def check(text):
    rulec.lint(text, SCHEMA)
    read_document(text, SCHEMA, ["yes", "no"])
    formatted = format_text(text, SCHEMA)
    before, after = (read_document(version, SCHEMA).rules for version in (text, formatted))
    assert [(r.condition, r.label) for r in before] == [(r.condition, r.label) for r in after]
    assert format_text(formatted, SCHEMA) == formatted


def main():
    deadline, source, tried, finds = time.monotonic() + float(sys.argv[1]), random.Random(), 0, 0
    while time.monotonic() < deadline:
        tried += 1
        text = soup(source)
        try:
            check(text)
        except Exception as error:
            finds += 1
            print(f"{text!r}: {type(error).__name__} {error}")
    print(f"{tried:,} texts, {finds} finds")
    return finds


if __name__ == "__main__":
    sys.exit(bool(main()))
