import polars as pl
import pytest
from hypothesis import given

import rulec
from rulec.compiler.rewrite import fix_text, format_text
from rulec.grammar.printer import to_text
from tests.conformance import SCHEMA
from tests.strategies import problems, simple_tests

FRAME = pl.DataFrame({"x": [1.0, 2.0, 3.0], "y": [None, None, 1.0]})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x > 5 and y > 1 and x < 3", ["contradiction"]),
        ("x / y > 5 and x / y < 3", ["contradiction"]),
        ("x > y and not x > y", ["contradiction"]),
        ("x is missing and x > 1", ["contradiction"]),
        ("colour is red and colour is blue", ["contradiction"]),
        ("doors not in [2, 4, 5more]", []),
        ("x between 5 and 3", ["empty-range"]),
        ("x > 5 and x > 3", ["redundant-test"]),
        ("x > 5\n5 < x", ["duplicate-rule"]),
        ("x > 5\n=====\nx > 5", []),
        ("x > 5\nx > 3", ["implied-rule"]),
        ("x > 5 (strength 1)\nx > 3 (strength 2)", []),
        ("x > 5\nx > 7 and flag", ["implied-rule"]),
        ("yes:\n- x > 5\nno:\n- x > 5", ["opposing-classes"]),
        ("yes:\n- x > 5\nno:\n- x > 3", []),
        (
            "x >\nz > 1\ncolour is rde\nflag > 1",
            ["syntax", "unknown-column", "unknown-category", "wrong-type"],
        ),
    ],
)
def test_codes(text, expected):
    assert [found.code for found in rulec.lint(text, SCHEMA)] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x > 5", ["never-fires"]),
        ("x > 0", ["always-fires"]),
        ("y > 0", ["mostly-unknown"]),
        ("x > 1", []),
    ],
)
def test_codes_that_need_data(text, expected):
    assert [found.code for found in rulec.lint(text, FRAME)] == expected


def test_compile_raises_on_errors_only():
    assert rulec.compile("x > 5\nx > 5", FRAME).transform(FRAME).columns == [
        "`x` > 5",
        "`x` > 5 #2",
    ]
    with pytest.raises(rulec.RuleError) as raised:
        rulec.compile("x >\nx > 1\nz > 1", FRAME)
    assert [found.line for found in raised.value.diagnostics] == [1, 3]


def test_formatting_keeps_comments_prose_faults_and_line_ends():
    text = "# mine\r\nyes:\r\n1. X is at least 5 (large)  # checked\r\n"
    text += "2. z > 1\r\n- x > 1 and\r\n  y > 2 (strength 4)"
    assert format_text(text, SCHEMA) == (
        "# mine\r\nyes:\r\n1. `x` >= 5  # large; checked\r\n"
        "2. z > 1\r\n- `x` > 1 and `y` > 2 (strength 4)"
    )


def test_fixes_never_guess_or_lose_a_comment():
    text = "x > 5 and x > 3\nx > 5\nx > 5 # keep me\nxx > 1\n"
    assert fix_text(text, SCHEMA) == "`x` > 5\nx > 5 # keep me\nxx > 1\n"


def test_a_twin_under_another_heading_is_never_removed():
    text = "### yes\n**Size**\n- x > 5\n### no\n**Size**\n- x > 5\n"
    assert fix_text(text, SCHEMA) == text


@given(problems(simple_tests, rules=4))
def test_formatting_and_fixing_settle_and_keep_the_features(problem):
    schema, rules, frame = problem

    def features(text):
        return {
            tuple(column) for column in rulec.compile(text, schema).transform(frame, unknown=None)
        }

    text = "\n".join(map(to_text, rules))
    for rewrite in (format_text, fix_text):
        once = rewrite(text, schema)
        assert rewrite(once, schema) == once
        assert features(once) == features(text)
