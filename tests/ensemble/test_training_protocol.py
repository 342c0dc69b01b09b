"""The paper's protocol, on a tiny generated data folder."""

import json

import numpy as np
import polars as pl
import pytest

from benchmarks.paper import __main__ as protocol
from benchmarks.paper import report
from benchmarks.paper.rule_quality import matched_correlation
from benchmarks.paper.store import Store

REPLY = 'Class "no":\n- x < 0\nClass "yes":\n- x > 0.5\n- z > 0\n'


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "_plot", lambda *_: None)  # matplotlib is optional.
    x, z = np.random.default_rng(0).normal(size=(2, 200))
    x = np.abs(x) * np.tile([-1, 1], 100)
    (tables := tmp_path / "tables" / "splits").mkdir(parents=True)
    pl.DataFrame({"x": x, "z": z, "y": ["no", "yes"] * 100}).write_csv(tables.parent / "toy.csv")
    about = {"task": "Is x positive?", "target": "y", "descriptions": {}}
    (tables.parent / "toy.json").write_text(json.dumps(about))
    split = {"shots": list(range(64)), "test": list(range(150, 200))}
    (tables / "toy.json").write_text(json.dumps({"0": split}))
    (replies := tmp_path / "replies" / "model-written" / "toy").mkdir(parents=True)
    (replies / "split0.txt").write_text(f"{REPLY}=====\n{REPLY}")
    studies = ["heads", "members", "rules", "flipped", "wrong-members", "missing", "quality"]
    limits = ["--splits", "0", "--shots", "16", "--studies", *studies]
    return [str(tmp_path), "--out", str(tmp_path / "out"), *limits]


def test_a_stopped_run_resumes_without_repeating_a_measurement(command, tmp_path, monkeypatch):
    added, add = [], Store.add

    def add_then_stop(store, key, metrics):
        add(store, key, metrics)
        added.append(key)
        if len(added) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(Store, "add", add_then_stop)
    with pytest.raises(KeyboardInterrupt):
        protocol.main(command)
    protocol.main(command)

    assert len(added) == len(set(added)) > 2
    scores = pl.read_csv(tmp_path / "out" / "results.csv").filter(metric="AUC")
    assert scores.filter(study="heads")["value"].min() > 85
    assert scores.filter(study="flipped", variant="default head")["value"].item() < 50
    assert "| default head |" in (tmp_path / "out" / "results.md").read_text()


def test_rules_are_matched_whatever_their_order():
    rules = np.random.default_rng(0).integers(2, size=(500, 4)).astype(float)
    assert matched_correlation(rules, rules[:, ::-1]) == pytest.approx(1)
    assert matched_correlation(rules[:, :2], rules[:, 2:]) < 0.2
