from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from rulec.compiler.columns import conform
from rulec.compiler.polars_backend import truth_matrix
from rulec.ensemble.training import Evidence, Training, train
from rulec.ensemble.weights import Proposal
from rulec.grammar.inference import infer_schema
from rulec.grammar.nodes import columns_of
from rulec.grammar.parser import parse_rule
from rulec.grammar.printer import to_text

HEADS = ["default", "paper", "equal"]


def make_table(rows, seed):
    generator = np.random.default_rng(seed)
    a, b, c, noise = generator.normal(size=(4, rows))
    colour = generator.choice(["red", "green", "blue"], rows)
    logits = 1.5 * a - b + c + (colour == "red") - 0.33
    table = pl.DataFrame({"a": a, "b": b, "c": c, "noise": noise, "colour": colour})
    return table, (generator.logistic(size=rows) < logits).astype(int)


X, Y = make_table(3000, seed=0)
TEST_X, TEST_Y = make_table(3000, seed=1)
SCHEMA = infer_schema(X)


def member(no=(), yes=(), schema=SCHEMA, strength=3):
    return [
        Proposal(parse_rule(text, schema), label, strength, "llm")
        for label, texts in enumerate((no, yes))
        for text in texts
    ]


def sound(cut):
    return member([f"a < {-cut}", f"b > {cut}"], [f"a > {cut}", f"b < {-cut}"])


def swapped(proposals):
    return [replace(proposal, label=1 - proposal.label) for proposal in proposals]


MEMBERS = [sound(cut) for cut in (0.1, 0.3, 0.5, 0.8)]


def evidence(rows, table=X, labels=Y, weights=None, pool=None, n_classes=2):
    rows = np.array(rows, dtype=int)
    schema = infer_schema(table)
    table = conform(table, schema)
    weights = np.ones(len(rows)) if weights is None else np.array(weights, dtype=float)
    pool = table if pool is None else table[np.array(pool, dtype=int)]
    return Evidence(schema, n_classes, table[rows], labels[rows], weights, pool, truth_matrix)


def shots(*counts):
    return np.concatenate([np.flatnonzero(label == Y)[:n] for label, n in enumerate(counts)])


def predict(ensemble, table=TEST_X):
    """The meaning of an `Ensemble`, with no fast path."""
    truth = truth_matrix(ensemble.rules, table) if ensemble.rules else np.zeros((len(table), 0))
    if ensemble.imputer:
        truth = ensemble.imputer.fill(truth)
    truth = np.nan_to_num(truth, nan=0.5 if ensemble.missing == "half" else 0)
    total = 0
    for voter in ensemble.members:
        logits = np.tile(voter.offsets, (len(table), 1))
        for term in voter.terms:
            logits[:, term.label] += term.weight * truth[:, term.rule]
        total += voter.share * np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    return total


def auc(ensemble):
    return roc_auc_score(TEST_Y, predict(ensemble)[:, 1])


def terms(ensemble):
    return [term for voter in ensemble.members for term in voter.terms]


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("counts", [(0, 0), (1, 1), (2, 2), (3, 3), (24, 6), (9, 1)])
@pytest.mark.parametrize("has_pool", [True, False])
def test_any_number_of_labels_gives_a_sound_model(head, counts, has_pool):
    rows = shots(*counts)
    ensemble = train(MEMBERS, evidence(rows, pool=None if has_pool else rows), Training(head))
    assert auc(ensemble) > 0.7
    assert sum(voter.share for voter in ensemble.members) == pytest.approx(1)
    assert len(set(ensemble.rules)) == len(ensemble.rules)
    assert {term.rule for term in terms(ensemble)} == set(range(len(ensemble.rules)))


@pytest.mark.parametrize("head", HEADS)
def test_uneven_empty_and_repeated_lists(head):
    once = member(yes=["a > 0", "b < 0"])
    rows = evidence(shots(8, 8))
    assert train([[], once + once], rows, Training(head)) == train([once], rows, Training(head))
    assert auc(train([once], rows, Training(head))) > 0.7


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("rows", [[], range(20)])
def test_no_rule_at_all_gives_constant_probabilities(head, rows):
    ensemble = train([[]], evidence(rows), Training(head, "impute", add_rules=False))
    assert np.ptp(predict(ensemble), axis=0).max() == 0


@pytest.mark.parametrize("head", HEADS)
def test_weights_act_as_repeated_and_absent_rows_in_any_order(head):
    weights = np.arange(30) % 3
    weighted = train(MEMBERS, evidence(range(30), weights=weights), Training(head))
    assert weighted == train(MEMBERS, evidence(np.arange(30).repeat(weights)[::-1]), Training(head))


@pytest.mark.parametrize("scale", [1e-9, 1e3, 1e40])
def test_weights_that_cannot_be_counts_are_relative(scale):
    scaled = train(MEMBERS, evidence(range(30), weights=[scale] * 30), Training())
    assert scaled == train(MEMBERS, evidence(range(30)), Training())


def test_heavier_rows_draw_the_probabilities_to_their_class():
    rows = shots(100, 100)
    ensemble = train(MEMBERS, evidence(rows, weights=1 + 4 * Y[rows]), Training())
    assert predict(ensemble)[:, 1].mean() > 0.65


def test_more_labels_make_a_better_model():
    scores = [auc(train(MEMBERS, evidence(range(n)), Training())) for n in (0, 64, 2000)]
    assert scores == sorted(scores)
    assert scores[-1] > scores[0] + 0.04


def test_probabilities_are_calibrated():
    chances = predict(train(MEMBERS, evidence(range(3000)), Training()))[:, 1]
    for part in np.array_split(np.argsort(chances), 5):
        assert chances[part].mean() == pytest.approx(TEST_Y[part].mean(), abs=0.05)


@pytest.mark.parametrize("counts", [(0, 0), (100, 100), (150, 50)])
def test_a_base_rate_corrects_for_the_share_of_labels(counts):
    rare = (TEST_Y == 0) | (np.arange(len(TEST_Y)) % 9 == 0)
    plain, corrected = (
        predict(train(MEMBERS, evidence(shots(*counts)), Training(base_rate=rate)))[rare]
        for rate in (None, (0.9, 0.1))
    )
    assert corrected[:, 1].mean() == pytest.approx(0.1, abs=0.03)
    assert log_loss(TEST_Y[rare], corrected) < log_loss(TEST_Y[rare], plain)


def test_labels_add_what_the_proposals_missed_and_say_so():
    ensemble = train(MEMBERS, evidence(range(500)), Training())
    origins = {}
    for term in terms(ensemble):
        origins.setdefault(columns_of(ensemble.rules[term.rule])[0], set()).add(term.origin)
    assert origins["c"] == origins["colour"] == {"labels"}
    assert {"llm", "moved"} <= origins["a"]
    assert all(parse_rule(to_text(rule), SCHEMA) == rule for rule in ensemble.rules)
    assert len(ensemble.rules) < 60


def test_without_labels_nothing_is_credited_to_them():
    ensemble = train(MEMBERS, evidence([]), Training())
    assert {term.origin for term in terms(ensemble)} <= {"llm", "moved"}


def test_without_added_rules_each_rule_keeps_its_wording_and_class():
    proposals = [*sound(0.3), *member(yes=["c < 0"])]
    ensemble = train([proposals], evidence(range(500)), Training(add_rules=False))
    used = {(ensemble.rules[term.rule], term.label) for term in terms(ensemble)}
    assert used == {(proposal.condition, proposal.label) for proposal in sound(0.3)}


def test_a_stronger_rule_starts_with_more_weight():
    proposals = member(yes=["a > 0"], strength=1) + member(yes=["c > 0"], strength=5)
    weak, strong = terms(train([proposals], evidence([]), Training(add_rules=False)))
    assert strong.weight > 3 * weak.weight > 0


@pytest.mark.parametrize("add_rules", [True, False])
def test_members_for_the_wrong_class_lose_their_influence(add_rules):
    members = [MEMBERS[0], *map(swapped, MEMBERS[1:])]
    none, some, many = (
        auc(train(members, evidence(range(n)), Training(add_rules=add_rules))) for n in (0, 32, 256)
    )
    assert none < 0.3
    assert some > 0.6
    alone = train(members[:1], evidence(range(256)), Training(add_rules=add_rules))
    assert many > auc(alone) - 0.01


def test_rules_of_no_strength_say_nothing_until_labels_do():
    proposals = [member(yes=["a > 0"], strength=0)]
    assert not terms(train(proposals, evidence([]), Training()))
    assert auc(train(proposals, evidence(range(200)), Training())) > 0.8


def test_a_persons_rule_stays_as_written_among_the_llms():
    own = replace(member(yes=["a > 0.31"])[0], origin="user")
    ensemble = train([[*rules, own] for rules in MEMBERS], evidence(range(16)), Training())
    assert [ensemble.rules[t.rule] for t in terms(ensemble) if t.origin == "user"] == [
        own.condition
    ]


def test_three_classes():
    grades = np.digitize(X["a"], [-0.5, 0.5])
    texts = ["a < -1", "a between -0.3 and 0.3", "a > 1"]
    proposals = [Proposal(parse_rule(text, SCHEMA), k, 3, "llm") for k, text in enumerate(texts)]
    ensemble = train([proposals], evidence(range(200), labels=grades, n_classes=3), Training())
    assert np.mean(predict(ensemble, X).argmax(axis=1) == grades) > 0.85


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("missing", ["zero", "half", "impute"])
def test_nulls_text_and_awkward_columns(head, missing):
    row = pl.int_range(pl.len())
    table = X.with_columns(
        a=pl.when(row % 5 > 0).then("a"),
        note=pl.format("free text number {}", row),
        flag=pl.when(row % 7 > 0).then(pl.col("c") > 0),
        day=row.cast(pl.Date),
        empty=pl.lit(None, pl.Float64),
        constant=1.0,
        huge=pl.when(row % 9 > 0).then(pl.col("noise") * 1e250).otherwise(float("inf")),
    )
    extra = member(["empty > 1"], ['note contains "7"', "constant > 0"], infer_schema(table))
    ensemble = train([*MEMBERS, extra], evidence(range(40), table), Training(head, missing))
    assert (ensemble.imputer is not None) == (missing == "impute")
    assert roc_auc_score(Y, predict(ensemble, table)[:, 1]) > 0.72


def test_a_hundred_columns_and_thousands_of_labels():
    generator = np.random.default_rng(2)
    noise = pl.DataFrame({f"n{k}": generator.normal(size=3000) for k in range(100)})
    table = X.hstack(noise)
    ensemble = train(MEMBERS, evidence(range(2000), table), Training())
    assert roc_auc_score(Y[2000:], predict(ensemble, table[2000:])[:, 1]) > 0.83
