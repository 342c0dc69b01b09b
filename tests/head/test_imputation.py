import subprocess
import sys

import numpy as np
import pytest
from pydantic import ValidationError

from rulec.head.imputation import Imputer


@pytest.fixture
def features():
    generator = np.random.default_rng(0)
    cause = generator.normal(size=(600, 1))
    return (cause + 0.4 * generator.normal(size=(600, 30)) > 0).astype(np.float32)


def with_holes(features):
    return np.where(np.random.default_rng(1).random(features.shape) < 0.3, np.nan, features)


def test_related_rules_predict_an_unknown_one(features):
    holed = with_holes(features)
    filled = Imputer.fit(holed).fill(holed)
    unknown = np.isnan(holed)
    assert np.array_equal(filled[~unknown], features[~unknown])
    assert np.mean((filled - features)[unknown] ** 2) < 0.13  # One half would score 0.25.
    assert filled.min() >= 0
    assert filled.max() <= 1


def test_rows_are_filled_independently(features):
    holed = with_holes(features)
    imputer = Imputer.fit(holed)
    alone = np.vstack([imputer.fill(row[None]) for row in holed[:20]])
    np.testing.assert_allclose(alone, imputer.fill(holed)[:20], atol=1e-6)


def test_a_row_with_nothing_known_gets_the_means(features):
    filled = Imputer.fit(features).fill(np.full((1, 30), np.nan))
    np.testing.assert_allclose(filled[0], features.mean(axis=0), atol=1e-2)


@pytest.mark.parametrize("rows", [0, 1, 50])
def test_a_rule_that_was_never_known_is_one_half(rows):
    imputer = Imputer.fit(np.full((rows, 2), np.nan))
    assert imputer.fill(np.array([[np.nan, 1.0]])).tolist() == [[0.5, 1.0]]


def test_json_round_trip(features):
    imputer = Imputer.fit(features).select([4, 2, 9])
    loaded = Imputer.model_validate_json(imputer.model_dump_json())
    holed = with_holes(features[:, [4, 2, 9]])
    assert np.array_equal(loaded.fill(holed), imputer.fill(holed))


@pytest.mark.parametrize(
    "damage", [{"means": [0.5]}, {"noise": [0, 0]}, {"loadings": [[0.1], [0.1, 0.2]]}]
)
def test_a_damaged_imputer_is_refused(damage):
    sound = {"means": [0.5, 0.5], "loadings": [[0.1], [0.1]], "noise": [0.1, 0.1]}
    with pytest.raises(ValidationError):
        Imputer.model_validate(sound | damage)


def test_importing_it_leaves_torch_out():
    script = "import sys, rulec.ensemble.training; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
