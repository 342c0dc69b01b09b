import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import rulec
from tests.toy import RULES, loans

X, y = loans()
GAPS = X.with_columns(income=pl.when(pl.int_range(400) % 3 > 0).then("income"))


@pytest.mark.parametrize("missing", ["zero", "half", "impute"])
@pytest.mark.parametrize("head", ["default", "paper"])
def test_a_saved_model_is_the_same_model(replay, tmp_path, head, missing):
    model = rulec.RuleClassifier(llm=replay, head=head, missing=missing)
    model.fit(GAPS[:30], y[:30], unlabelled=GAPS[30:]).save(tmp_path / "model.json")
    loaded = rulec.load(tmp_path / "model.json")
    assert loaded.model_ == model.model_
    assert (loaded.head, loaded.missing) == (head, missing)
    np.testing.assert_array_equal(loaded.predict_proba(GAPS), model.predict_proba(GAPS))


def test_the_file_holds_no_row(loan_model, tmp_path):
    loan_model.save(tmp_path / "model.json")
    text = (tmp_path / "model.json").read_text()
    assert not any(str(value) in text for value in X["income"][:16])


def test_the_file_holds_no_value_that_belongs_to_one_row(tmp_path):
    table = X[:30].with_columns(name=pl.format("borrower {}", pl.int_range(30)))
    rulec.RuleClassifier(rules=RULES).fit(table, y[:30]).save(tmp_path / "model.json")
    assert "borrower" not in (tmp_path / "model.json").read_text()


def test_a_version_1_file_still_scores_as_it_did():
    model = rulec.load(Path(__file__).with_name("model-v1.json"))
    rows = pl.DataFrame({"missed payments": [3, 0, None], "income": [1e4, 9e4, None]})
    (member,) = model.model_.ensemble.members
    (bad, good), (start_bad, start_good) = (term.weight for term in member.terms), member.offsets
    logits = np.array([-bad, good, (good - bad) / 2]) + start_good - start_bad
    np.testing.assert_allclose(model.predict_proba(rows)[:, 1], 1 / (1 + np.exp(-logits)))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda file: file.update(version=2), "version 2"),
        (lambda file: file.update(format="other"), "not a rulec model"),
        (lambda file: file.pop("members"), "members"),
        (lambda file: file.update(members=[]), "shares"),
        (lambda file: file.update(classes=["bad"]), "two or more"),
        (lambda file: file["members"][0]["terms"][0].update(weight=-1), "weight"),
        (lambda file: file["members"][0]["terms"][0].update(weight=float("nan")), "weight"),
        (lambda file: file["members"][0]["terms"][0].update(rule=999), "rule that is not there"),
        (lambda file: file["rules"][0].update(text="open('x')"), "cannot be read"),
        (lambda file: file.update(missing="impute"), "imputer"),
    ],
)
def test_damage_is_named(loan_model, tmp_path, damage, message):
    loan_model.save(path := tmp_path / "model.json")
    damage(content := json.loads(path.read_text()))
    path.write_text(json.dumps(content))
    with pytest.raises(rulec.ModelFileError, match=message):
        rulec.load(path)


@pytest.mark.parametrize("content", [b"", b'{"format": "rulec-mo', b"\x80\x04\x95", b"[" * 100_000])
def test_other_files_are_refused(tmp_path, content):
    (path := tmp_path / "model.json").write_bytes(content)
    with pytest.raises(rulec.ModelFileError, match="not a model file"):
        rulec.load(path)
