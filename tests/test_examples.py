import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import rulec

GENERATOR = Path(__file__).parents[1] / "examples" / "loans" / "make_data.py"
BARRED = ["gender", "age", "marital_status", "postcode"]


def generate(folder, rows):
    subprocess.run([sys.executable, GENERATOR, folder, "--rows", str(rows)], check=True)
    return folder


@pytest.fixture(scope="module")
def loans(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("loans"), 2_000)


def split(path):
    table = rulec.read_table(path)
    return table.drop("outcome"), table["outcome"]


def test_the_tables_have_the_shapes_that_the_docs_give(loans):
    applications = pl.read_parquet(loans / "applications.parquet")
    assert applications.shape == (2_000, 80)
    X, y = split(loans / "reviewed.csv")
    assert X.columns == applications.columns
    assert dict(y.value_counts().rows()) == {"good": 24, "bad": 6}
    X, y = split(loans / "small.csv")
    assert X.shape == (2_000, 10)
    assert dict(y.value_counts().rows()) == {"good": 24, "bad": 6, None: 1_970}


def test_more_applications_change_no_labelled_table(loans, tmp_path):
    larger = generate(tmp_path, 100_001)
    ids = pl.read_parquet(larger / "applications.parquet", columns=["application_id"])
    assert ids.n_unique() == 100_001
    for name in ("reviewed.csv", "later.csv", "small.csv", "small-later.csv"):
        assert (larger / name).read_bytes() == (loans / name).read_bytes()


def test_the_small_table_fits_with_no_option(loans):
    model = rulec.RuleClassifier(llm=f"replay:{loans / 'small-replies.txt'}")
    model.fit(*split(loans / "small.csv"))
    assert not model.model_.provenance.drafting.dropped
    assert model.evaluate(*split(loans / "small-later.csv")).scores["model"].auc.low > 0.7


def test_only_the_two_planted_faults_are_dropped_from_the_replies(loans):
    model = rulec.RuleClassifier(llm=f"replay:{loans / 'replies.txt'}", exclude=BARRED)
    applications = pl.read_parquet(loans / "applications.parquet")
    model.fit(*split(loans / "reviewed.csv"), unlabelled=applications)
    reasons = [rule.reason.split(":")[0] for rule in model.model_.provenance.drafting.dropped]
    assert reasons == ["unknown-column", "excluded-column"]
    assert model.evaluate(*split(loans / "later.csv")).scores["model"].auc.low > 0.7
