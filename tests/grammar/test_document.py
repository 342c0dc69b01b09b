import pytest

from rulec.grammar.document import read_document
from rulec.grammar.printer import to_text
from tests.grammar.people import SCHEMA

REPLY = """Sure! Here is my analysis.

Step 1. How each column relates to the task
- Age: older people are at higher risk.
- BMI > 30: a known risk factor

Step 2. Conditions

10 different conditions for class "no":

- Age < 40
BMI < 25

**10 different conditions for class "yes":**
```
1. `Age` ≥ 60 (strength 5)
2. Agee > 70
3. Age is between 50
```
Age is the clearest separator in the examples that you have shown me.

Note: these are estimates.
- Age: number
"""


def labelled(text, classes=None):
    return [(r.label, to_text(r.condition)) for r in read_document(text, SCHEMA, classes).rules]


@pytest.mark.parametrize("classes", [None, ["no", "yes"]])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_whole_reply(classes, newline):
    document = read_document(REPLY.replace("\n", newline), SCHEMA, classes)
    assert [(r.label, to_text(r.condition), r.strength) for r in document.rules] == [
        ("no", "`Age` < 40", 3),
        ("no", "`BMI` < 25", 3),
        ("yes", "`Age` >= 60", 5),
    ]
    assert [(r.label, r.line) for r in document.rejected] == [("yes", 17), ("yes", 18)]


@pytest.mark.parametrize("classes", [None, ["no", "yes"]])
@pytest.mark.parametrize(
    "heading",
    [
        "### yes",
        "# yes",
        "yes:",
        "yes",
        "**yes** (10 rules):",
        "**Class: yes**",
        '### Class 1: "yes"',
        "Class 2: yes",
        '**Class "yes" – 10 conditions:**',
        'Conditions for class **"yes"**:',
        "Rules for yes:",
        "Here are the conditions for 'yes':",
        'Step 2: conditions for class "yes"',
        "- **yes**:",
        "1. **Class yes**",
        "### yes\nNumeric conditions:",
    ],
)
def test_headings(heading, classes):
    assert labelled(f"Some prose first.\n{heading}\n- Age > 1", classes) == [("yes", "`Age` > 1")]


def test_headings_match_whole_labels():
    classes = ["acceptable", "good", "unacceptable", "very good"]
    text = "\n".join(f"Class {label.title()}:\n- Age > {n}" for n, label in enumerate(classes))
    assert labelled(text, classes) == [(c, f"`Age` > {n}") for n, c in enumerate(classes)]


@pytest.mark.parametrize("label", [">50K", "<=50K", "0", "smoker", "Step 1", "notes", 'a "b"'])
def test_awkward_labels(label):
    assert labelled(f"### {label}\n- Age > 1", [label, "other"]) == [(label, "`Age` > 1")]


@pytest.mark.parametrize("heading", ["### very good", 'Conditions against "good":', "not good:"])
def test_rules_under_another_heading_join_no_class(heading):
    document = read_document(f"### good\n- Age > 1\n{heading}\n- Age > 2", SCHEMA, ["good", "bad"])
    assert [rule.line for rule in document.rules] == [2]
    assert [found.code for found in document.diagnostics] == ["unknown-class"]


def test_a_plain_list_has_no_prose():
    document = read_document("# older\nAge > 1\n\nolder people\n# Age > 2\n**smoker**", SCHEMA)
    assert [rule.line for rule in document.rules] == [2, 6]
    assert [rejected.line for rejected in document.rejected] == [4]


@pytest.mark.parametrize(
    "comment",
    ["# notes", "# Step 1 was reviewed", "# class balance matters", "# older", "## Notes"],
)
def test_a_comment_never_hides_the_rules_of_a_plain_list(comment):
    assert len(labelled(f"Age > 1\n{comment}\nAge > 2")) == 2


@pytest.mark.parametrize("text", ["- Age > 1 and\n  BMI > 2", "- Age > 1\n  AND BMI > 2"])
def test_a_rule_that_runs_on_is_read_whole(text):
    assert labelled(text) == [(None, "`Age` > 1 and `BMI` > 2")]


def test_a_rule_that_runs_on_is_refused_whole():
    assert labelled("- Age > 1\n  unless retired") == []


def test_thinking_is_skipped():
    assert labelled("<think>\nAge > 1\n</think>\nAge > 2") == [(None, "`Age` > 2")]
