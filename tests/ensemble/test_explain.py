import numpy as np
import polars as pl
import pytest

import rulec
from tests.toy import RULES, Thresholds, loans

X, y = loans()


@pytest.mark.parametrize("head", ["default", "paper"])
@pytest.mark.parametrize("missing", ["half", "impute"])
@pytest.mark.parametrize("classes", [2, 3])
def test_contributions_add_up_to_the_probability(head, missing, classes):
    table = X.with_columns(income=pl.when(pl.int_range(400) % 7 > 0).then("income"))
    target = (X["debt"].rank() * classes // 401).cast(int)
    model = rulec.RuleClassifier(
        "Which band?", llm=Thresholds(), n_members=2, head=head, missing=missing
    )
    reasons = model.fit(table[:60], target[:60]).explain(table, top=None)
    totals = reasons.group_by("row", maintain_order=True).agg(
        pl.col("baseline").first() + pl.col("contribution").sum(), pl.col("prediction").first()
    )
    np.testing.assert_allclose(
        totals["baseline"], model.predict_proba(table).max(axis=1), atol=1e-6
    )
    assert totals["prediction"].to_list() == model.predict(table).tolist()
    assert not reasons.select("row", "rule").is_duplicated().any()


def test_reasons_for_and_against_show_the_rows_values():
    model = rulec.RuleClassifier(rules=RULES).fit(X, y)
    row = X[:1].with_columns(pl.lit(4).alias("missed payments"), income=90_000.0)
    assert model.explain(row).select(
        "prediction", "direction", "rule", "holds", "values"
    ).rows() == [
        ("bad", "for", "`missed payments` >= 2", True, "missed payments = 4"),
        ("bad", "against", "`income` > 60000", True, "income = 90000"),
    ]
    assert model.explain(X[:0]).is_empty()
