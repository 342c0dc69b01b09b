from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rulec
from rulec.grammar import limits
from rulec.grammar.document import read_document
from rulec.grammar.parser import parse_rule
from rulec.grammar.printer import to_text
from tests.grammar.people import SCHEMA
from tests.grammar.soup import soup
from tests.strategies import conditions, schemas

LINES = Path(__file__).with_name("spellings.txt").read_text(encoding="utf-8").splitlines()
SPELLINGS = [line.rsplit(" => ", 1) for line in LINES if not line.startswith("#")]


def outcome(text):
    try:
        return to_text(parse_rule(text, SCHEMA))
    except rulec.RuleError as error:
        return f"! {error.diagnostics[0].code}"


@pytest.mark.parametrize(("written", "expected"), SPELLINGS)
def test_spelling(written, expected):
    assert outcome(written) == expected


@given(st.data())
def test_printing_then_parsing_is_the_identity(data):
    schema = data.draw(schemas())
    rule = data.draw(conditions(schema))
    assert parse_rule(to_text(rule), schema) == rule
    assert [found.condition for found in read_document(to_text(rule), schema).rules] == [rule]


@given(st.text() | st.randoms(use_true_random=False).map(soup))
def test_any_text_gives_trees_or_diagnostics(text):
    document = read_document(text, SCHEMA)
    assert all(d.line >= 1 and d.column >= 1 and d.suggestion for d in document.diagnostics)
    assert all(parse_rule(to_text(r.condition), SCHEMA) == r.condition for r in document.rules)


def test_every_fault_of_a_rule_is_placed():
    found = rulec.lint("Age > 1\n  - Agee > 5 and Sex is mail", SCHEMA)
    assert [(d.code, d.line, d.column, d.end_column, d.suggestion) for d in found] == [
        ("unknown-column", 2, 5, 9, "did you mean `Age`?"),
        ("unknown-category", 2, 25, 29, 'did you mean "male"?'),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "(" * 5_000 + "Age > 1" + ")" * 5_000,
        "not " * 5_000 + "smoker",
        " + ".join(["Age"] * 1_000) + " > 1",
        " or ".join(["Age > 1"] * (limits.MAX_TESTS + 1)),
        "abs(" * 7 + "Age" + ")" * 7 + " > 1",
        "Age" + " % 2" * 30 + " > 1",
        "(" * 3 + " / ".join(["Age"] * 100) + ") ^ 2" * 3 + " > 1",
        "Age > 5 " + "*" * 60_000 + "x",
        "Age > 1" + " or > 2" * (limits.MAX_OPERATORS + 1),
        "Age > " + "1" * limits.MAX_RULE_CHARACTERS,
        "Age > 1\n" * (limits.MAX_DOCUMENT_CHARACTERS // 7),
    ],
    ids=lambda text: text[:20],
)
def test_input_past_a_limit_is_refused(text):
    assert [found.code for found in rulec.lint(text, SCHEMA)] == ["too-large"]


def test_wide_tables_and_long_lists_are_within_the_limits():
    categories = tuple(f"code {number}" for number in range(10_000))
    numbers = [rulec.Column(name=f"c{number}", kind="number") for number in range(1_000)]
    schema = rulec.Schema(
        columns=(*numbers, rulec.Column(name="k", kind="category", categories=categories))
    )
    assert len(parse_rule(f"k in [{', '.join(categories)}]", schema).options) == 10_000
    assert len(parse_rule(" or ".join(f"{c.name} > 1" for c in numbers), schema).operands) == 1_000
    assert parse_rule(" + ".join(c.name for c in numbers[:100]) + " > 1", schema)
