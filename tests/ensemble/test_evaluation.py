import numpy as np
import polars as pl
import pytest
from sklearn.metrics import log_loss, roc_auc_score

import rulec
from rulec.ensemble.metrics import score
from tests.toy import RULES, Thresholds, loans

X, y = loans()


def test_rows_that_the_fit_saw_are_set_aside_whatever_their_order_or_storage(loan_model, tmp_path):
    loan_model.save(tmp_path / "model.json")
    shuffled = X.reverse().cast({"missed payments": pl.Float32}).to_pandas()
    result = rulec.load(tmp_path / "model.json").evaluate(shuffled, y.reverse())
    assert (result.rows, result.rows_set_aside) == (384, 16)
    assert list(result.scores) == ["model", "equal weights", "logistic regression"]
    probabilities, own = loan_model.predict_proba(X[16:]), result.scores["model"]
    assert own.auc.value == pytest.approx(roc_auc_score(y[16:] == "good", probabilities[:, 1]))
    assert own.log_loss.value == pytest.approx(log_loss(y[16:], probabilities))
    assert own.auc.low < own.auc.value < own.auc.high
    assert [sum(row) for row in own.confusion] == [(y[16:] == c).sum() for c in ("bad", "good")]


def test_the_training_rows_alone_cannot_be_scored(loan_model):
    with pytest.raises(rulec.DataError, match="saw 16 of these 16"):
        loan_model.evaluate(X[:16], y[:16])


def test_a_seen_row_stays_seen_when_copied_or_relabelled(loan_model):
    relabelled = pl.concat([y[:16].reverse(), y])
    assert loan_model.evaluate(pl.concat([X[:16], X]), relabelled).rows_set_aside == 32


def test_copies_of_a_row_share_a_fold():
    table, target = pl.concat([X[:12]] * 3), pl.concat([y[:12]] * 3)
    model = rulec.RuleClassifier("Bad?", llm=Thresholds(), n_members=1).fit(table, target)
    model.evaluate(table, target, folds=2)
    _, *folds = [{frozenset(e.values) for e in r.brief.examples} for r in model.llm.requests]
    assert not folds[0] & folds[1]


def test_recorded_or_exported_rules_cannot_be_cross_validated(loan_model):
    refitted = rulec.RuleClassifier(rules=loan_model.export_rules()).fit(X[:16], y[:16])
    for model in (loan_model, refitted):
        with pytest.raises(rulec.DataError, match="no fold is held out"):
            model.evaluate(X[:16], y[:16], folds=2)


def test_a_persons_rules_are_cross_validated_without_an_llm():
    result = rulec.RuleClassifier(rules=RULES).fit(X[:40], y[:40]).evaluate(X[:40], y[:40], folds=3)
    assert (result.rows, result.method) == (40, "3-fold cross-validation")


def test_each_fold_drafts_without_its_held_out_rows():
    model = rulec.RuleClassifier("Bad?", llm=Thresholds(), n_members=1).fit(X[:12], y[:12])
    model.evaluate(X[:12], y[:12], folds=2)
    _, *folds = [{frozenset(e.values) for e in r.brief.examples} for r in model.llm.requests]
    assert sum(map(len, folds)) == 12
    assert not folds[0] & folds[1]


def test_a_few_perfect_rows_still_leave_doubt():
    auc = score(np.array([0, 0, 0, 1, 1]), np.array([[0.9, 0.1]] * 3 + [[0.1, 0.9]] * 2)).auc
    assert auc.value == auc.high == 1
    assert auc.low < 0.7
