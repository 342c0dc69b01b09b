import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from rulec.head import posterior, sizes
from rulec.head.labels import Labelled
from rulec.head.pool import Pool, centre
from rulec.head.prior import Component, Prior
from rulec.head.scorecard import restate

GENERATOR = np.random.default_rng(0)
FEATURES = (GENERATOR.random((500, 12)) < 0.4).astype(np.float32)
WEIGHTS = centre(torch.tensor(GENERATOR.normal(size=(12, 3))).float())
POOL = Pool(FEATURES)
LABELS = ((FEATURES - 0.4) @ WEIGHTS.numpy() + GENERATOR.gumbel(size=(500, 3))).argmax(axis=1)
ROWS = Labelled(FEATURES, LABELS, np.ones(500), 3)


def isotropic(size):
    return Prior(torch.zeros(12, 3), (Component(centre, size),), torch.arange(12))


def fix_sizes(monkeypatch):
    monkeypatch.setattr(sizes, "_ROUNDS", 0)


def test_under_a_plain_prior_the_mode_is_ridge_regression(monkeypatch):
    fix_sizes(monkeypatch)
    weights, _ = posterior.fit_posterior(isotropic(0.5), ROWS, POOL, seed=0)
    ridge = LogisticRegression(C=0.25, tol=1e-8).fit(FEATURES, LABELS)
    np.testing.assert_allclose(weights.T, ridge.coef_, atol=0.02)


def test_labels_widen_a_prior_that_is_too_tight(monkeypatch):
    widened, _ = posterior.fit_posterior(isotropic(0.15), ROWS, POOL, seed=0)
    fix_sizes(monkeypatch)
    tight, _ = posterior.fit_posterior(isotropic(0.15), ROWS, POOL, seed=0)
    assert POOL.variance(widened - WEIGHTS) < POOL.variance(tight - WEIGHTS) / 2


def test_signed_weights_are_restated_without_a_negative_one():
    restated = restate(WEIGHTS, POOL, torch.ones(12, 3), shorten=True)
    assert restated.min() == 0
    assert POOL.variance(restated - WEIGHTS) < 0.01 * POOL.variance(WEIGHTS)


def test_copies_of_a_rule_merge_into_the_preferred_one():
    pool = Pool(FEATURES[:, [0, 0, 0]])
    weights = torch.tensor([[0, 1.0]] * 3)
    preference = torch.tensor([[1.0, 1], [1, 2], [1, 1]])
    restated = restate(weights, pool, preference, shorten=True)
    assert restated[:, 1].argmax() == 1
    np.testing.assert_allclose(restated.sum(0), [0, 3], atol=0.05)
