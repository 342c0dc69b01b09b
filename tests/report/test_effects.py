import datetime
import itertools

import numpy as np
import polars as pl
import pytest

from rulec.report.effects import LOWEST, Level, effects_of
from rulec.report.plots import effect_scale, label_lines


def effects(classifier):
    return {effect.title: effect for effect in effects_of(classifier.model_)}


def labels_of(effect):
    return [level.label for level in effect.all_levels]


def contrasts(classifier, table, column, values):
    """Each class's log probability less the mean of the others', as one column varies."""
    rows = table[[0] * len(values)].with_columns(pl.Series(column, values))
    logs = np.log(classifier.predict_proba(rows))
    return logs - (logs.sum(axis=1, keepdims=True) - logs) / (logs.shape[1] - 1)


@pytest.mark.parametrize("missing", ["zero", "half"])
@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ("ratio", {LOWEST: 0.1, "≥0.2": 0.2, "≥0.5": 0.5, ">0.5": 0.51, ">0.7": 0.9}),
        ("misses", {"≥0": 0, "≥1": 1, "≥3": 3}),
        ("opened", {LOWEST: datetime.date(2025, 3, 1), "≥2025-03-02": datetime.date(2025, 3, 2)}),
        ("home", {"other": "other", "own": "own", "rent": "rent", "(any other)": "boat"}),
        ("insured", {"false": False, "true": True}),
    ],
)
def test_a_plot_moves_as_the_predictions_do(from_rules, table, column, expected, missing):
    model = from_rules(
        {"missing": missing},
        a=["ratio > 0.5 (strength 5)", "misses > 2", "misses >= 1", 'home = "rent"'],
        b=["ratio < 0.2", "misses = 0", "opened > 2025-03-01", "insured"],
        c=["ratio between 0.5 and 0.7 (strength 1)", 'home != "own"', "misses is missing"],
    )
    effect = effects(model)[column]
    assert labels_of(effect) == [*expected, "(missing)"]
    drawn = np.array([level.values for level in effect.all_levels])
    actual = contrasts(model, table, column, [*expected.values(), None])
    assert drawn - drawn[0] == pytest.approx(actual - actual[0], abs=1e-4)


def test_zero_is_the_mean_over_the_rows_of_the_fit(from_rules, table):
    low, high = effects(from_rules(bad=["ratio > 0.7"], good=["insured"]))["ratio"].levels
    share = (table["ratio"] > 0.7).mean()
    assert share * high.values[0] + (1 - share) * low.values[0] == pytest.approx(0, abs=1e-5)


def test_a_threshold_at_zero_keeps_the_negative_step(from_rules):
    found = effects(from_rules(bad=["misses < 0", "misses > 1"], good=["ratio = 0"]))
    assert labels_of(found["misses"])[:3] == [LOWEST, "≥0", "≥2"]
    assert labels_of(found["ratio"])[:3] == [LOWEST, "≥0", ">0"]


def test_no_step_lies_between_two_months(from_rules):
    found = effects(from_rules(bad=["month(opened) = 3"], good=["month(opened) = 4"]))
    assert labels_of(found["month(opened)"]) == [LOWEST, "≥3", "≥4", "≥5", "(missing)"]


def test_derived_joint_and_text_rules_are_shown_apart_from_their_columns(from_rules, table):
    model = from_rules(
        bad=["misses / ratio > 2", "misses > 1 and insured", 'note contains "late"'],
        good=["ratio < 0.5 (strength 5)", "misses / ratio < 1"],
    )
    found = effects(model)
    assert set(found) == {"misses / ratio", "misses × insured", "note", "ratio"}
    assert labels_of(found["misses / ratio"]) == [LOWEST, "≥1", ">2", "(missing)"]
    (text_rule,) = found["note"].all_levels
    calm, late = contrasts(model, table, "note", ["calm", "late"])
    assert text_rule.values == pytest.approx(late - calm, abs=1e-4)
    spans = [effect.span for effect in found.values()]
    assert spans == sorted(spans, reverse=True)
    assert found["note"].span == pytest.approx(text_rule.values[0])


def test_many_categories_with_one_effect_share_a_bar(from_rules):
    listed = ", ".join(f'"region {i:02}"' for i in range(10))
    found = effects(from_rules(bad=[f"region in [{listed}]"], good=["insured"]))
    assert labels_of(found["region"])[:2] == [
        "region 00, region 01, region 02 and 7 more",
        "(any other)",
    ]


def test_an_imputed_value_is_not_drawn(from_rules):
    model = from_rules({"missing": "impute"}, bad=["ratio > 0.5"], good=["misses is missing"])
    assert effects(model)["ratio"].missing is None
    assert effects(model)["misses"].missing is not None


def test_the_scale_holds_every_level(from_rules):
    found = effects(from_rules(bad=["ratio > 0.9"], good=["insured"])).values()
    reach = max(abs(level.values[0]) for effect in found for level in effect.all_levels)
    assert reach <= effect_scale(found).high < 2 * reach


def test_crowded_labels_are_thinned_but_the_largest_jump_keeps_its_own():
    levels = [Level(f"≥{1000 + i}", (i / 100 + (i >= 17),)) for i in range(40)]
    lines = label_lines(levels, 1)
    assert 17 in lines
    for line in (0, 1):
        steps = sorted(step for step in lines if lines[step] == line)
        assert len(steps) >= 2
        assert min(b - a for a, b in itertools.pairwise(steps)) >= 8
