import numpy as np
import polars as pl
import pytest

import rulec
from rulec.compiler.interpreter import interpret
from rulec.encoders import embedding

SENIOR = ["chief officer", "director", "senior management"]
TITLES = pl.DataFrame({"title": ["chief officer", "director", "janitor", "cashier", None] * 4})
RULES = 'Class "high":\n- title is about "senior management"'
PAY = ["high", "high", "low", "low", "low"] * 4


@pytest.fixture
def embedded(monkeypatch):
    strings = []

    def embed(texts, model):
        strings.extend(texts)
        angles = np.array([(text not in SENIOR) + len(text) / 100 for text in texts])
        return np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)

    monkeypatch.setattr(embedding, "embed", embed)
    return strings


def test_the_cutoff_is_fixed_when_compiled(embedded):
    rules = rulec.compile(RULES, TITLES)
    expected = [True, True, False, False, None]
    assert rules.transform(TITLES[:5], unknown=None).to_series().to_list() == expected
    assert [rules.transform(TITLES[row], unknown=None).item() for row in range(5)] == expected
    assert (
        TITLES[:4].lazy().select(rules.expressions).collect().to_series().to_list() == expected[:4]
    )
    row_by_row = interpret(rules.conditions[0], rules._similarity)
    assert [row_by_row(row) for row in TITLES[:5].iter_rows(named=True)] == expected


def test_the_cutoff_is_saved_with_the_model(embedded, tmp_path):
    model = rulec.RuleClassifier(rules=RULES).fit(TITLES, PAY)
    model.save(tmp_path / "model.json")
    loaded = rulec.load(tmp_path / "model.json")
    assert " at 0." in loaded.rules_["rule"][0]
    np.testing.assert_allclose(loaded.predict_proba(TITLES[2]), model.predict_proba(TITLES)[2:3])
    assert loaded.predict(TITLES[:4]).tolist() == PAY[:4]


def test_other_text_rules_and_lint_embed_nothing(embedded):
    model = rulec.RuleClassifier(rules='high:\n- title is like "directer"').fit(TITLES, PAY)
    assert model.predict(TITLES[1:3]).tolist() == ["high", "low"]
    assert rulec.lint(RULES, TITLES) == []
    assert (embedded, model.model_.embedding_model) == ([], None)


def test_sql_only_keeps_semantic_rules_out(embedded, tmp_path):
    (reply := tmp_path / "reply.txt").write_text(RULES + '\n- title contains "chief"')
    model = rulec.RuleClassifier(llm=f"replay:{reply}", sql_only=True).fit(TITLES, PAY)
    assert "SQL" in model.model_.provenance.drafting.dropped[0].reason
    assert embedded == []
    with pytest.raises(rulec.DataError, match="line 2: SQL cannot"):
        rulec.RuleClassifier(rules=RULES, sql_only=True).fit(TITLES, PAY)
