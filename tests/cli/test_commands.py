import io
import json
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest

import rulec
from rulec.cli.main import main
from tests import toy

FIT = "fit loans.csv --target outcome --llm replay:replies.txt"


@pytest.fixture
def run(tmp_path, monkeypatch, capfd, loan_model):
    monkeypatch.chdir(tmp_path)
    X, y = toy.loans()
    table = X.with_columns(outcome=y, id=pl.format("00{}", pl.int_range(400)))
    table.write_csv("all.csv")
    table.with_columns(outcome=pl.when(pl.int_range(400) < 16).then("outcome")).write_csv(
        "loans.csv"
    )
    Path("replies.txt").write_text(toy.REPLIES)
    Path("rules.txt").write_text(toy.RULES)
    loan_model.save("model.json")

    def run(command, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        with pytest.raises(SystemExit) as stopped:
            main(command.split())
        return stopped.value.code, *capfd.readouterr()

    return run


def test_fit_then_predict(run):
    code, out, _ = run(f"{FIT} --out new.json")
    assert code == 0
    for expected in ('Strongest rules for "bad"', "dropped: colour is red", "identifiers: id"):
        assert expected in out
    scores = pl.read_csv(
        run("predict new.json all.csv --carry id")[1].encode(), schema_overrides={"id": pl.String}
    )
    assert scores.columns == ["id", "prediction", "p_bad", "p_good"]
    assert scores["id"][7] == "007"
    np.testing.assert_allclose(
        scores["p_bad"], rulec.load("new.json").predict_proba(toy.loans()[0])[:, 0]
    )


def test_predict_shows_unseen_categories(run):
    table = Path("all.csv").read_text().replace(",own,", ",boat,")
    code, out, err = run("predict model.json -", table)
    assert (code, len(out.splitlines())) == (0, 401)
    assert 'unseen category, such as "boat"' in err


def test_review_cycle(run):
    assert run("schema loans.csv --exclude debt --out schema.json")[0] == 0
    assert run("schema loans.csv --out schema.json")[0] == 2
    assert run("rules model.json --out edited.txt")[0] == 0
    assert "excluded-column" in run("lint edited.txt --schema schema.json")[1]
    kept = [line for line in Path("edited.txt").read_text().splitlines() if "debt" not in line]
    refit = "fit loans.csv --target outcome --schema schema.json --rules - --out new.json"
    assert "No LLM was asked" in run(refit, "\n".join(kept))[1]
    result = json.loads(run("evaluate new.json all.csv --format json")[1])
    assert (result["rows"], result["rows_set_aside"]) == (384, 16)
    assert run("report new.json all.csv --out report.html")[0] == 0
    assert "missed payments" in Path("report.html").read_text(encoding="utf-8")
    reasons = pl.read_csv(run("explain new.json all.csv --carry income --top 1")[1].encode())
    assert reasons["income"].to_list() == toy.loans()[0]["income"].gather(reasons["row"]).to_list()


def test_folds_never_use_a_column_that_the_schema_excludes(run):
    run("fit loans.csv --target outcome --rules rules.txt --out new.json")
    run("schema loans.csv --exclude debt --out schema.json")
    code, _, err = run("evaluate new.json loans.csv --folds 2 --schema schema.json")
    assert (code, "excludes 'debt'" in err) == (2, True)


def test_lint_exit_codes_and_formats(run):
    assert run("lint rules.txt --data loans.csv")[:2] == (0, "0 errors, 0 warnings\n")
    assert run("lint - --data loans.csv", "income < 0")[0] == 0
    assert run("lint rules.txt")[0] == 2
    code, out, _ = run("lint - --data loans.csv --format json", "debt > 1\nincme > 5")
    found = json.loads(out)[-1]
    assert (code, found["code"], found["line"], found["column"]) == (1, "unknown-column", 2, 1)
    assert run("lint - --data loans.csv --fix", "debt > 9000\n9000 < debt\n")[1] == "debt > 9000\n"
    assert "\x1b" not in run("lint - --data loans.csv", "\x1b[2J > 1")[1]


def test_fmt(run):
    assert run("fmt rules.txt --data loans.csv --check")[0] == 1
    assert Path("rules.txt").read_text() == toy.RULES
    assert run("fmt rules.txt --data loans.csv")[0] == 0
    assert run("fmt rules.txt --data loans.csv --check")[0] == 0
    assert run("fmt - --data loans.csv", "Income over 5\n")[1] == "`income` > 5\n"


def test_apply_and_compile(run):
    expected = rulec.compile(toy.RULES, toy.loans()[0]).transform(toy.loans()[0])
    assert run("apply rules.txt loans.csv --out features.parquet")[0] == 0
    assert pl.read_parquet("features.parquet").equals(expected)
    run("schema loans.csv --out schema.json")
    assert pl.read_csv(run("apply rules.txt loans.csv --schema schema.json")[1].encode()).equals(
        expected
    )
    assert "RULES = [" in run("compile rules.txt --data loans.csv --to polars")[1]
    assert len(json.loads(run("compile model.json --to json")[1])["classes"]) == 2
    connection = duckdb.connect()
    connection.sql("create table loans as from 'loans.csv'")
    query = run("compile model.json --to sql --dialect duckdb --table loans")[1]
    expected = rulec.load("model.json").predict_proba(toy.loans()[0])[:, 0]
    np.testing.assert_allclose(connection.sql(query).pl()["p_bad"], expected)


def test_prompt_needs_no_key(run):
    code, out, err = run(
        "prompt loans.csv --target outcome --task Bad? --llm anthropic:any --members 2"
    )
    assert (code, out.count("\n=====\n")) == (0, 1)
    assert "Nothing was sent" in err


def test_encode(run):
    code, out, err = run("encode all.csv --target outcome --carry id --model none")
    assert (code, out.split(",")[:3]) == (0, ["id", "outcome", "income"])
    assert "home: one-hot" in err


@pytest.mark.parametrize(
    ("command", "stdin", "message"),
    [
        ("fit nowhere.csv --target outcome", "", "nowhere.csv"),
        ("fit loans.csv --target outcom", "", "did you mean 'outcome'"),
        ("fit - --target y", "x,y\n1,a\n2,a\n", "only one class"),
        ("fit - --target y", "x,y\n", "no rows"),
        ("fit loans.csv --target outcome", "", "needs a task"),
        ("fit loans.csv --target outcome --task Bad? --llm anthropic:any", "", "ANTHROPIC_API_KEY"),
        ("fit loans.csv --target outcome --llm replay:all.csv", "", "no usable rule"),
        (f"{FIT} --base-rate lots", "", "--base-rate"),
        ("predict model.json -", "debt\n1\n", "income"),
        ("predict loans.csv loans.csv", "", "not a model file"),
        ("predict model.json kept.csv", "", "overwrite an input"),
        ("compile model.json --to sql --dialect cobol", "", "duckdb"),
    ],
)
def test_bad_input_gets_one_message_and_loses_nothing(run, command, stdin, message):
    Path("kept.csv").write_text("precious")
    before = set(Path().iterdir())
    code, out, err = run(f"{command} --out kept.csv", stdin)
    assert (code, out, len(err.splitlines())) == (2, "", 1)
    assert message in err
    assert Path("kept.csv").read_text() == "precious"
    assert set(Path().iterdir()) - {Path("cache")} == before


@pytest.mark.parametrize(
    ("code", "allowed"),
    [
        ("main('lint rules.txt --data loans.csv'.split())", []),
        ("main('predict model.json loans.csv --out scores.csv'.split())", []),
        ("rulec.load('model.json').predict(rulec.read_table('loans.csv'))", ["sklearn"]),
    ],
)
def test_heavy_libraries_stay_unloaded(run, code, allowed):
    heavy = ["torch", "sklearn", "anthropic", "openai", "transformers"]
    script = (
        "import atexit, sys, rulec; from rulec.cli.main import main;"
        f"atexit.register(lambda: print([m for m in {heavy} if m in sys.modules])); {code}"
    )
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert result.stdout.splitlines()[-1] == str(allowed)


REFIT = "fit loans.csv --target outcome --rules rules.txt"
CODED = "income,missed payments\n-999,1\n,1\n"


def test_a_model_remembers_missing_codes(run):
    assert run(f"{REFIT} --missing -999 --out new.json")[0] == 0
    _, coded, empty = run("predict new.json -", CODED)[1].splitlines()
    assert coded == empty
    assert "-999" in run("compile new.json --to sql")[1]
    assert "-999" in run("compile rules.txt --data loans.csv --missing -999 --to sql")[1]


def test_a_stated_schema_amends_a_model(run):
    run(f"{REFIT} --out new.json")
    column = {"name": "INCOME", "kind": "number", "missing": ["-999"]}
    Path("s.json").write_text(json.dumps({"columns": [column]}))
    _, coded, empty = run("predict new.json - --schema s.json", CODED)[1].splitlines()
    assert coded == empty
    assert "-999" in run("compile new.json --to sql --schema s.json")[1]
    Path("s.json").write_text(json.dumps({"columns": [{**column, "excluded": True}]}))
    on_rows = [f"{name} new.json all.csv" for name in ("predict", "explain", "evaluate", "report")]
    for command in ("compile new.json", *on_rows):
        code, _, err = run(f"{command} --schema s.json")
        assert (code, "excludes the column 'income'" in err) == (2, True)


@pytest.mark.parametrize(
    "command",
    [
        "fit loans.csv --target outcome --llm replay:kept.csv",
        f"{FIT} --descriptions kept.csv",
        "predict model.json loans.csv --schema kept.csv",
        "report model.json all.csv --folds 2 --unlabelled kept.csv",
        "compile kept.csv --data loans.csv",
    ],
)
def test_no_input_is_overwritten(run, command):
    Path("kept.csv").write_text("precious")
    assert "overwrite an input" in run(f"{command} --out ./kept.csv")[2]
    assert Path("kept.csv").read_text() == "precious"


def test_a_dash_is_standard_output(run):
    assert json.loads(run(f"{REFIT} --out -")[1])["classes"] == ["bad", "good"]
    assert "income" in run("rules model.json --out -")[1]
    assert not Path("-").exists()
    assert run(REFIT)[0] == 2


@pytest.mark.parametrize("command", ["report model.json", "apply rules.txt"])
def test_two_tables_are_refused(run, command):
    assert "name one table" in run(f"{command} all.csv --data loans.csv")[2]


@pytest.mark.parametrize(
    "command", ["apply r.txt -", "apply r.txt - --schema s.json", "encode - --model none"]
)
def test_carried_columns_are_untouched(run, command):
    Path("r.txt").write_text("amount > 5")
    Path("s.json").write_text('{"columns": [{"name": "amount", "kind": "number"}]}')
    carried = ["id,amount", "1.10,5kg", "1.1,6kg", "2.50,7kg", "NA,8kg", "x7,9kg"]
    table = "".join(f"{row},{age}\n" for row, age in zip(carried, ["age", *range(5)], strict=True))
    out = run(f"{command} --carry id --carry amount", table)[1]
    assert [",".join(line.split(",")[:2]) for line in out.splitlines()] == carried


def test_a_model_holds_files_to_its_units_and_decimal_mark(run):
    rows = [f"{30 + n}kg,{40 + 3 * n}.500,{'bad' if n < 6 else 'good'}\n" for n in range(12)]
    Path("w.csv").write_text("weight,pay,y\n" + "".join(rows))
    Path("r.txt").write_text('Class "bad":\n- weight < 35\nClass "good":\n- pay > 56000\n')
    weight = json.loads(run("schema w.csv --thousands .")[1])["columns"][0]
    assert (weight["unit"], weight["decimal"]) == ("kg", ",")
    assert run("fit w.csv --target y --rules r.txt --thousands . --out w.json")[0] == 0

    def predict(row, options=""):
        return run(f"predict w.json - {options}", f"weight,pay\n{row}\n")

    assert "convert the values to kg" in predict("66lb,85500")[2]
    assert "pass --thousands '.'" in predict("66kg,85.500")[2]
    plain = predict("66,85500")
    assert plain[0] == 0
    assert predict("66 Kgs,85.500", "--thousands .") == plain


def test_the_labelled_table_names_the_columns(run):
    X = toy.loans(seed=1)[0]
    X.rename(str.upper).write_csv("more.csv")
    assert run(f"{REFIT} --unlabelled more.csv --exclude id --out new.json")[0] == 0
    columns = json.loads(Path("new.json").read_text())["schema"]["columns"]
    assert [column["name"] for column in columns] == [*X.columns, "id"]


def test_an_excluded_column_may_hold_anything(run):
    table = pl.read_csv("all.csv", infer_schema=False)
    table[7, "debt"] = "refused"
    table.write_csv("stray.csv")
    fit = "fit stray.csv --target outcome --rules rules.txt --out new.json"
    assert "'refused' is not a number" in run(fit)[2]
    assert run(f"{fit} --exclude Debt")[0] == 0
    assert run("schema stray.csv --exclude debt")[0] == 0
    run(f"{REFIT} --exclude debt --out new.json")
    assert run("evaluate new.json stray.csv")[0] == 0


def test_describe_names_a_column(run):
    assert "did you mean 'income'" in run(f"{REFIT} --describe incme=Yearly --out -")[2]
    assert '"Yearly"' in run(f"{REFIT} --describe INCOME=Yearly --out -")[1]
