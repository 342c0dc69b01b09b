import datetime

import numpy as np
import polars as pl
import pytest

import rulec


@pytest.fixture(scope="module")
def table():
    rng, rows = np.random.default_rng(0), 200
    return pl.DataFrame(
        {
            "row_id": [f"r{i}" for i in range(rows)],
            "ratio": rng.random(rows).round(3),
            "misses": rng.poisson(1, rows),
            "opened": [datetime.date(2025, 1, 1) + datetime.timedelta(i) for i in range(rows)],
            "home": rng.choice(["own", "rent", "other"], rows),
            "region": rng.choice([f"region {i:02}" for i in range(12)], rows),
            "insured": rng.random(rows) < 0.5,
            "note": [f"{rng.choice(['late', 'calm'])} call number {i}" for i in range(rows)],
            "gender": rng.choice(["f", "m"], rows),
        }
    )


@pytest.fixture(scope="module")
def labels(table):
    is_bad = table["ratio"] + 0.15 * table["misses"] > 0.85
    return pl.Series("outcome", np.where(is_bad, "bad", "good"))


@pytest.fixture
def from_rules(table):
    """Fits without labels on rules given per class."""

    def fit(settings=None, **rules):
        text = "\n".join(
            f'Class "{label}":\n' + "\n".join(f"- {rule}" for rule in own)
            for label, own in rules.items()
        )
        return rulec.RuleClassifier(rules=text, classes=list(rules), **settings or {}).fit(table)

    return fit
