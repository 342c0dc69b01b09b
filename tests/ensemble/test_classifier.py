import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import rulec
from rulec.report import render_report
from tests.toy import RULES, Thresholds, loans

X, y = loans()


def with_llm(**settings):
    return rulec.RuleClassifier("Is the loan bad?", llm=Thresholds(), **settings)


@pytest.mark.parametrize("head", ["default", "paper", "equal"])
def test_replies_and_a_few_labels_give_a_good_model(replay, head):
    model = rulec.RuleClassifier(llm=replay, head=head).fit(X[:16], y[:16], unlabelled=X[16:])
    assert list(model.classes_) == ["bad", "good"]
    assert roc_auc_score(y[16:] == "good", model.predict_proba(X[16:])[:, 1]) > 0.85
    assert [rule.text for rule in model.model_.provenance.drafting.dropped] == ["colour is red"]


def test_pandas_and_polars_and_the_same_seed_give_the_same_model(replay, loan_model):
    again = rulec.RuleClassifier(llm=replay)
    again.fit(X[:16].to_pandas(), y[:16].to_pandas(), unlabelled=X[16:].to_pandas())
    assert again.model_ == loan_model.model_


@pytest.mark.parametrize("labels", [(False, True), (-1, 1), (0.0, 2.0), ("0", "1")])
def test_labels_come_back_in_their_own_type(labels, tmp_path):
    target = [labels[is_good] for is_good in (y[:20] == "good")]
    with_llm(n_members=1).fit(X[:20], target).save(tmp_path / "model.json")
    predicted = rulec.load(tmp_path / "model.json").predict(X).tolist()
    assert set(predicted) == set(labels)
    assert type(predicted[0]) is type(labels[0])


def test_rows_with_no_label_are_unlabelled():
    target = pd.Series([*y[:10], None, np.nan, "", *[None] * 387])
    record = with_llm(n_members=1).fit(X, target).model_.provenance
    assert (sum(record.label_counts), record.unlabelled_rows) == (10, 390)


def test_labelled_and_unlabelled_rows_may_be_stored_differently():
    labelled = X[:20].to_pandas().astype({"home": "category"})
    extra = X.cast({"income": pl.String}).with_columns(home=pl.lit("boat", pl.Enum(["boat"])))
    schema = with_llm(n_members=1).fit(labelled, y[:20], unlabelled=extra).model_.schema
    assert schema.by_name["income"].kind == "number"
    assert schema.by_name["home"].categories == ("boat", "own", "rent")


def test_class_names_alone_give_a_model(replay):
    model = rulec.RuleClassifier(llm=replay, classes=["good", "bad"]).fit(X)
    assert roc_auc_score(y == "good", model.predict_proba(X)[:, 1]) > 0.85


def test_bags_fit_a_prompt_and_cover_every_column_and_many_rows():
    rng = np.random.default_rng(0)
    wide = pl.DataFrame({f"c{index}": rng.random(1_000) for index in range(100)})
    model = with_llm(head="equal").fit(wide, rng.integers(2, size=1_000))
    briefs = [request.brief for request in model.llm.requests]
    assert {(len(brief.profiles), len(brief.examples)) for brief in briefs} == {(20, 16)}
    assert {p.column.name for brief in briefs[:5] for p in brief.profiles} == set(wide.columns)
    assert len({example for brief in briefs for example in brief.examples}) == 20 * 16
    assert len({tuple(e.label for e in brief.examples) for brief in briefs}) > 10


def test_excluded_and_identifier_columns_reach_no_prompt_and_no_file(tmp_path):
    table = X.with_columns(loan_id=pl.int_range(400), Gender=pl.lit("withheld"))
    model = with_llm(n_members=2, exclude=["gender"]).fit(table, y)
    assert model.model_.provenance.identifiers == ("loan_id",)
    assert not any(
        w in r.prompt for r in model.llm.requests for w in ("loan_id", "Gender", "withheld")
    )
    model.save(tmp_path / "model.json")
    assert "withheld" not in (tmp_path / "model.json").read_text()
    assert model.predict(X).shape == (400,)


def test_the_preview_is_what_is_sent_and_no_rows_mode_sends_none():
    model = with_llm(n_members=3, send_rows=False)
    shown = model.prompts(X[:20], y[:20], unlabelled=X[20:])
    assert not model.llm.requests
    model.fit(X[:20], y[:20], unlabelled=X[20:])
    assert shown == [request.prompt for request in model.llm.requests]
    assert not any(str(value) in prompt for value in X["income"][:20] for prompt in shown)


def test_own_rules_are_used_as_written_alone_and_join_an_llms(replay):
    alone = rulec.RuleClassifier(rules=RULES).fit(X, y)
    assert alone.model_.provenance.drafting is None
    assert alone.rules_.select("rule", "origin").rows() == [
        ("`missed payments` >= 2", "user"),
        ("`income` > 60000", "user"),
    ]
    own = 'Class "bad":\n- debt > 25000'
    beside = rulec.RuleClassifier(llm=replay, rules=own).fit(X[:16], y[:16], unlabelled=X)
    assert {"llm", "user"} <= set(beside.rules_["origin"])


def test_a_rule_that_never_held_gets_no_outsized_weight():
    model = rulec.RuleClassifier(rules=RULES + "- income > 1e9", classes=["bad", "good"]).fit(X)
    weights = dict(model.rules_.select("rule", "weight").iter_rows())
    assert weights.pop("`income` > 1000000000") <= max(weights.values())


def test_an_exported_rule_that_is_struck_stays_out(loan_model):
    text = "\n".join(
        line for line in loan_model.export_rules().splitlines() if "`home`" not in line
    )
    refitted = rulec.RuleClassifier(rules=text).fit(X[:16], y[:16], unlabelled=X[16:])
    assert "home" in loan_model.model_.inputs.by_name
    assert "home" not in refitted.model_.inputs.by_name


def test_an_exported_rule_keeps_its_origin_until_it_is_changed(loan_model):
    text = loan_model.export_rules().replace("`missed payments` >= 2", "`missed payments` >= 3")
    refitted = rulec.RuleClassifier(rules=text).fit(X, y)
    origins = dict(refitted.rules_.select("rule", "origin").iter_rows())
    assert origins.pop("`missed payments` >= 3") == "user"
    assert "llm" in origins.values()
    assert "user" not in origins.values()


def test_a_persons_rule_that_the_labels_overrule_is_still_shown():
    model = rulec.RuleClassifier(rules=RULES + "- debt > 25000").fit(X, y)
    assert "# No weight: `debt` > 25000" in model.export_rules()
    assert "`debt` &gt; 25000" in render_report(model)


def test_the_target_left_among_the_features_is_not_used():
    assert "outcome" not in with_llm(n_members=1).prompts(X.with_columns(y), y)[0]


def test_equivalent_rules_appear_once_with_their_votes(loan_model):
    rules = loan_model.rules_.filter(pl.col("rule").str.contains("^`missed payments` >= 2$|^2 <="))
    assert rules["votes"].to_list() == [2]


def test_a_schema_sets_missing_codes_and_exclusions():
    columns = (
        rulec.Column(name="Income", kind="number", missing=(-999,)),
        rulec.Column(name="DEBT", kind="number", excluded=True),
    )
    model = with_llm(n_members=1, schema=rulec.Schema(columns=columns)).fit(X, y)
    assert "debt" not in model.model_.inputs.by_name
    coded, null = (X[:20].with_columns(income=pl.lit(v, dtype=pl.Float64)) for v in (-999, None))
    np.testing.assert_array_equal(model.predict_proba(coded), model.predict_proba(null))


def test_a_base_rate_shifts_the_probabilities(replay, loan_model):
    rare = rulec.RuleClassifier(llm=replay, base_rate={"bad": 0.02}).fit(
        X[:16], y[:16], unlabelled=X[16:]
    )
    assert (rare.predict_proba(X)[:, 0] < loan_model.predict_proba(X)[:, 0]).all()


def test_names_that_look_like_patterns_work_throughout():
    table = X.rename({"income": "^a.*$", "home": "*", "debt": "row", "opened": "^o$"})
    model = with_llm(n_members=2).fit(table[:100], y[:100], unlabelled=table[100:])
    assert model.evaluate(table, y).scores["model"].auc.value > 0.8
    assert model.explain(table[:3]).height > 3
    assert not model.drift(table)


def test_drift_counts_unseen_categories_and_shifted_rules(loan_model):
    assert not loan_model.drift(loans(seed=1)[0])
    moved = X.with_columns(pl.col("home").replace("own", "boat"), pl.col("income") * 10)
    drift = loan_model.drift(moved)
    assert [(u.column, u.rows, u.examples) for u in drift.unseen] == [
        ("home", (X["home"] == "own").sum(), ("boat",))
    ]
    assert "`income` > 60000" in [shift.rule for shift in drift.shifted]


@pytest.mark.parametrize(
    ("settings", "table", "target", "message"),
    [
        ({}, X[:0], y[:0], "no rows"),
        ({}, X[:5], ["bad"] * 5, "only one class"),
        ({}, X[:5], y[:4], "5 rows but there are 4 labels"),
        ({}, X, X["income"], "continuous"),
        ({"exclude": ["incme"]}, X, y, "did you mean 'income'"),
        (
            {"schema": rulec.Schema(columns=[{"name": "hoem", "kind": "text", "excluded": True}])},
            X,
            y,
            "'home'",
        ),
        ({}, X[:3], ["Yes", "yes", "no"], "seems to be 'Yes'"),
        ({}, X[:3], ["yes", "NA", "no"], "seems to mean no label"),
        ({"missing": "mean"}, X, y, "missing must be one of"),
        ({"base_rate": {"bad": 1.5}}, X, y, "positive share"),
        ({"class_weight": {"bad": -1}}, X, y, "not negative"),
        ({"head": "deep"}, X, y, "head must be one of"),
        ({"n_members": 0}, X, y, "n_members"),
        ({"classes": ["a", "b"]}, X, y, "not among the classes"),
        ({"base_rate": {"ugly": 0.1}}, X, y, "not one of the classes"),
        ({"rules": "Class bad:\n- incme > 1"}, X, y, "unknown-column"),
    ],
)
def test_bad_input_is_named_before_any_call(settings, table, target, message):
    model = with_llm(**settings)
    with pytest.raises(rulec.RulecError, match=message):
        model.fit(table, target)
    assert not model.llm.requests


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf])
def test_bad_sample_weights_are_refused(weight):
    with pytest.raises(rulec.DataError, match="sample_weight"):
        with_llm().fit(X[:2], ["a", "b"], sample_weight=[1, weight])


@pytest.mark.parametrize("rows", [1, 50])
def test_bad_new_data_is_named(loan_model, rows):
    with pytest.raises(rulec.DataError, match="lacks the column 'income'"):
        loan_model.predict(X[:rows].drop("income"))
    with pytest.raises(rulec.DataError, match="'income' holds 'lots'"):
        loan_model.predict(X[:rows].with_columns(income=pl.lit("lots")))


def test_scikit_learn_tools_work(loan_model, tmp_path):
    frame, target = X.to_pandas(), y.to_numpy()
    model = rulec.RuleClassifier(rules=RULES)
    assert cross_val_score(model, frame, target, cv=2, scoring="roc_auc").min() > 0.7
    search = GridSearchCV(model, {"head": ["default", "equal"]}, cv=2, scoring="neg_log_loss")
    assert search.fit(frame, target).best_params_ == {"head": "default"}
    pipeline = make_pipeline(rulec.RuleTransformer(loan_model.export_rules()), LogisticRegression())
    assert pipeline.fit(frame, target).score(frame, target) > 0.8
    expected = loan_model.predict_proba(X)
    joblib.dump(loan_model, tmp_path / "model.joblib")
    np.testing.assert_array_equal(joblib.load(tmp_path / "model.joblib").predict_proba(X), expected)


class Stateless(Thresholds):
    def complete(self, request):
        return Thresholds().complete(request)


EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": (
        "weights apply to labels; repeating a row also moves the summaries that the LLM is shown"
    ),
    "check_supervised_y_2d": "a one-column y is read without a warning",
}


@pytest.mark.filterwarnings("ignore")
def test_estimator_checks():
    classifier = rulec.RuleClassifier("Which class?", llm=Stateless(), n_members=1)
    results = check_estimator(classifier, expected_failed_checks=EXPECTED_FAILURES, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    assert {r["check_name"] for r in results if r["status"] == "xfail"} == set(EXPECTED_FAILURES)


@pytest.mark.filterwarnings("ignore")
def test_estimator_checks_of_the_rule_transformer():
    results = check_estimator(rulec.RuleTransformer("x0 > 1"), on_fail=None)
    assert [r["check_name"] for r in results if r["status"] == "failed"] == []


def test_notebook_views_escape_text():
    table = X.rename({"income": "<b>"})
    model = with_llm(n_members=1).fit(table, y)
    for html in (model._repr_html_(), rulec.compile("`<b>` > 1", table)._repr_html_()):
        assert "&lt;b&gt;" in html
        assert "<b>" not in html
