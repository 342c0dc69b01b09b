import json
import runpy

import numpy as np
import polars as pl
import pytest

import rulec
from rulec.ensemble.export import model_to_polars_source
from tests.conformance import CASES, SCHEMA, frame_of
from tests.toy import loans


def load(source, folder):
    (path := folder / "exported.py").write_text(source, encoding="utf-8")
    return runpy.run_path(str(path))


def test_exported_source_passes_the_conformance_cases(tmp_path):
    for case in CASES:
        frame = frame_of(case)
        source = rulec.compile(case["rule"], SCHEMA).to_polars_source(frame.schema)
        assert frame.select(load(source, tmp_path)["RULES"]).item() == bool(case["expect"]), case


def test_source_exported_without_data_reads_32_bit_floats(tmp_path):
    source = rulec.compile("x = 0.1", SCHEMA).to_polars_source()
    assert (
        pl.DataFrame({"x": [0.1]}, {"x": pl.Float32}).select(load(source, tmp_path)["RULES"]).item()
    )


def test_names_stay_text_in_exported_source(tmp_path):
    frame = pl.DataFrame({"a'); 1/0 #\n": [1, 3], "^a.*$": [2, 2]})
    rules = rulec.compile(r"`a'); 1/0 #\n` > `^a.*$`", frame)
    assert frame.select(load(rules.to_polars_source(), tmp_path)["RULES"]).rows() == [
        (False,),
        (True,),
    ]


@pytest.mark.parametrize("head", ["default", "paper"])
def test_an_exported_model_scores_the_same(replay, tmp_path, head):
    X, y = loans()
    X = X.with_columns(debt=pl.when(pl.col("debt") > 5_000).then("debt"))
    model = rulec.RuleClassifier(llm=replay, head=head).fit(X[:30], y[:30])
    scored = load(model_to_polars_source(model.model_), tmp_path)["predict"](X.lazy()).collect()
    assert scored["prediction"].to_list() == model.predict(X).tolist()
    np.testing.assert_allclose(scored.select("p_bad", "p_good"), model.predict_proba(X))


def test_json_holds_the_tree():
    (rule,) = json.loads(rulec.compile("yes:\n- start > 2020-01-31", SCHEMA).to_json())["rules"]
    assert rule["class"] == "yes"
    assert rule["tree"] == {
        "type": "compare",
        "comparator": ">",
        "left": {"type": "field", "name": "start", "kind": "date"},
        "right": {"type": "date", "value": "2020-01-31"},
    }
