import re

import pytest

from rulec.errors import ProviderError
from rulec.grammar.nodes import columns_of
from rulec.grammar.printer import to_text
from rulec.grammar.schema import Column, Schema
from rulec.llm.brief import Profile
from rulec.llm.drafting import draft_members
from rulec.llm.log import DraftLog
from rulec.llm.provider import TRUNCATED, Response
from rulec.llm.registry import resolve_provider
from tests.llm.mocks import APIS, CLEAN, KEY, SCHEMA, Says, Scripted, Service, briefs, prompt_of

BROKEN = (
    'Class "no":\n- `Agee` < 40\n- `Glucose` < 99\n\n'
    'Class "yes":\n- `Glucos` > 125 (strength 5)\n- `Age` > 50\n'
)
MENDED = [
    ("no", "`Age` < 40"),
    ("no", "`Glucose` < 99"),
    ("yes", "`Glucose` > 125"),
    ("yes", "`Age` > 50"),
]


def draft(provider, members=1, **settings):
    return draft_members(provider, briefs(members), SCHEMA, **settings)


def written(drafts):
    return [(rule.label, to_text(rule.condition)) for rule in drafts.members[0]]


def test_a_clean_reply_costs_one_call():
    drafts = draft(Scripted(CLEAN))
    assert [rule.strength for rule in drafts.members[0]] == [3, 4, 3]
    assert drafts.log == DraftLog(provider="custom", calls=1)


@pytest.mark.parametrize("api", APIS)
def test_a_repair_round_through_each_sdk(api, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    service = Service(Says(BROKEN), Says("R2: `Glucose` > 125 (strength 5)\nR1: `Age` < 40"))
    drafts = draft(service.provider(api))
    assert written(drafts) == MENDED
    assert drafts.members[0][2].strength == 5
    asked = prompt_of(service.bodies[1])
    assert "`Agee` < 40" in asked and "problem:" in asked and "(strength 5)" in asked
    assert "< 99" not in asked and "Row:" not in asked
    log = drafts.log
    assert (log.calls, log.input_tokens, log.output_tokens, len(log.repaired)) == (2, 200, 100, 2)
    assert DraftLog.model_validate_json(log.model_dump_json()) == log
    assert KEY not in log.model_dump_json()


@pytest.mark.parametrize(
    "answer",
    [
        "Here you are:\n```\n- **R1:** `Age` < 40\r\n- **R2**: `Glucose` > 125\n```",
        'R1, for the class "no": `Age` < 40\nR2. `Glucose` > 125\nR3: `Age` > 1',
        'Class "yes":\n- `Glucose` > 125\nClass "no":\n- `Age` < 40',
    ],
)
def test_a_repaired_rule_keeps_its_class_and_place(answer):
    assert written(draft(Scripted(BROKEN, answer))) == MENDED


def test_a_repair_over_two_lines_is_read_whole():
    drafts = draft(Scripted(BROKEN, "R1: `Age` < 40\n  and `Glucose` < 90\nR2: drop\nDone."))
    assert written(drafts)[0] == ("no", "`Age` < 40 and `Glucose` < 90")


def test_a_rule_that_stays_broken_is_dropped_alone():
    provider = Scripted(BROKEN, "R1: `Age` < 40\nR2: `Sugar` > 125", "R1: `Sugar` > 125")
    drafts = draft(provider)
    assert written(drafts) == [*MENDED[:2], MENDED[3]]
    [dropped] = drafts.log.dropped
    assert (dropped.member, dropped.label, drafts.log.calls) == (0, "yes", 3)
    assert "Glucos" in dropped.text and "unknown-column" in dropped.reason
    assert "Agee" not in provider.requests[2].prompt


def test_the_model_may_give_a_rule_up():
    log = draft(Scripted(BROKEN, "R1: drop\nR2: Drop.")).log
    assert (log.calls, len(log.dropped)) == (2, 2)


def test_a_cut_repair_is_not_used():
    drafts = draft(Scripted(BROKEN, Response("R2: `Glucose` > 12", fault=TRUNCATED)), repairs=1)
    assert written(drafts) == [MENDED[1], MENDED[3]]
    assert "in repair" in drafts.log.discarded[0].reason


@pytest.mark.parametrize("bad", [Response(CLEAN[:-2], fault=TRUNCATED), " \n"])
def test_a_faulty_reply_is_discarded_whole_and_asked_for_again_next_time(bad):
    drafts = draft(Scripted(bad, CLEAN), members=2)
    assert len(drafts.members) == 1
    assert [reply.member for reply in drafts.log.discarded] == [0]
    again = draft(Scripted(CLEAN), members=2)
    assert (len(again.members), again.log.calls, again.log.cached_calls) == (2, 1, 1)


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Response(CLEAN, fault=TRUNCATED), "cut off"),
        ("I would rather not.", "no usable rule"),
        ('Class "yes":\n- `Sugar` > 1', "Sugar"),
        ('Class "maybe":\n- `Age` > 1', "Age"),
    ],
)
def test_no_usable_rule_is_an_error_that_a_rerun_can_escape(reply, said):
    with pytest.raises(ProviderError, match=said):
        draft(Scripted(reply))
    assert draft(Scripted(CLEAN)).members


def test_replay_neither_repairs_nor_counts_as_calls(tmp_path):
    (tmp_path / "replies").write_text(f"{BROKEN}=====\n{CLEAN}")
    drafts = draft(resolve_provider(f"replay:{tmp_path}/replies"), members=20, max_calls=0)
    assert [len(rules) for rules in drafts.members] == [2, 3]
    assert (drafts.log.calls, len(drafts.log.dropped)) == (0, 2)


def test_repair_prompts_name_no_excluded_column_and_no_hidden_category():
    job = Profile(Column(name="Job", kind="category", categories=("clerk",)))
    reply = CLEAN + '- `Passport` > 5\n- passport >>> 5\n- `Pasport` > 5\n- `Job` = "astronot"\n'
    provider = Scripted(reply, "R1: `Passport` > 5\nR2: drop")
    drafts = draft_members(provider, briefs(profiles=(job,), examples=()), SCHEMA)
    assert (len(drafts.members[0]), len(drafts.log.dropped), drafts.log.calls) == (3, 4, 2)
    asked = provider.requests[1].prompt.lower()
    assert "astronot" in asked and "passport" not in asked and "astronaut" not in asked


def test_a_copied_row_does_not_reach_the_log():
    row = "- `Agee` = 61 and `Age` = 7 and `Glucose` = 187\n"
    log = draft(Scripted(CLEAN + row + row, "R1: " + row[2:].replace("Agee", "Age")), repairs=1).log
    assert log.repaired and log.dropped
    assert "187" not in log.model_dump_json()


def test_a_well_formed_copy_of_a_row_is_no_rule():
    row = '- `Age` = 61 and `Glucose` = 187 and `Job` = "nurse"\n'
    drafts = draft(Scripted(CLEAN + row + row.replace("61", "62")))
    assert len(drafts.members[0]) == 4
    assert [rule.reason for rule in drafts.log.dropped] == ["it copies an example row"]
    assert "nurse" not in drafts.log.model_dump_json()


def test_rules_can_name_what_the_prompt_had_to_cut():
    long = "How far do you agree with this statement? " * 5
    columns = [Column(name=long + end, kind="category", categories=(long, "b")) for end in "\n2"]
    schema, classes = Schema(columns=tuple(columns)), ("no", long + "yes")

    class Copying(Scripted):
        def complete(self, request):
            name = re.findall(r"^\* (`.*`)", request.prompt, re.M)[1]
            category = re.findall(r'values: (".*?")', request.prompt)[0]
            heading = re.findall(r"^Class .*:$", request.prompt, re.M)[1]
            return f"{heading}\n- {name} = {category}"

    [[rule]] = draft_members(Copying(), briefs(schema=schema, classes=classes), schema).members
    assert (rule.label, columns_of(rule.condition)) == (long + "yes", (long + "2",))
    assert rule.condition.options == (long,)
