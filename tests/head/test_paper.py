import numpy as np
import pytest

from benchmarks.head_loop import fit_by_loop
from rulec.head import paper
from rulec.head.labels import Labelled
from rulec.head.paper import assign_folds, equal_weights, fit_paper

UNEVEN = [[[0, 1, 2], [3], [4, 5]], [[], [1, 6], [7, 0, 2, 5]]]


def labelled(labels, n_classes=3):
    generator = np.random.default_rng(0)
    labels = np.array(labels, dtype=int)
    lean = np.array([0, 0, 1, 1, 2, 0, 1, 2]) == labels[:, None]
    features = (generator.random((len(labels), 8)) < 0.25 + 0.5 * lean).astype(float)
    return Labelled(features, labels, generator.integers(1, 4, len(labels)) * 1.0, n_classes)


def test_equal_weights_sum_to_one_per_class():
    np.testing.assert_allclose(equal_weights(UNEVEN).sum(axis=2), [[1, 1, 1], [0, 1, 1]])


def test_the_batch_matches_autograd_and_torch_adam():
    rows = labelled([0] * 40 + [1] * 12 + [2] * 3)
    weights = fit_paper(UNEVEN, rows, seed=0)
    np.testing.assert_allclose(weights, fit_by_loop(UNEVEN, rows, seed=0), atol=1e-3)
    assert weights.min() >= 0
    assert np.abs(weights - equal_weights(UNEVEN)).max() > 0.1


def test_the_block_size_changes_nothing(monkeypatch):
    rows = labelled([0, 1, 2] * 6)
    whole = fit_paper(UNEVEN, rows, seed=0)
    monkeypatch.setattr(paper, "_HISTORY_SIZE", 4000)
    np.testing.assert_allclose(fit_paper(UNEVEN, rows, seed=0), whole, atol=1e-6)


def test_no_labels_leave_the_weights_equal():
    assert np.array_equal(fit_paper(UNEVEN, labelled([]), seed=0), equal_weights(UNEVEN))


def test_one_label_per_class_trains_until_both_are_right():
    features = np.array([[1.0, 0, 0, 1, 1, 0], [0, 1, 1, 0, 0, 1]])
    rows = Labelled(features, np.array([0, 1]), np.ones(2), 2)
    weights = fit_paper([[[0, 1, 2], [3, 4, 5]]], rows, seed=0)[0]
    margins = features[:, :3] @ weights[0] - features[:, 3:] @ weights[1]
    assert 0 < margins[0] < 0.05
    assert -0.05 < margins[1] < 0


@pytest.mark.parametrize(
    ("counts", "n_folds"), [((2, 2), 2), ((3, 3), 2), ((24, 6), 4), ((9, 1), 4), ((1, 1), 0)]
)
def test_every_fold_trains_on_every_class(counts, n_folds):
    rows = labelled(np.repeat([0, 1], counts), n_classes=2)
    folds = assign_folds(rows, seed=0)
    assert folds.max() + 1 == n_folds
    assert all(set(rows.labels[folds != fold]) == {0, 1} for fold in range(n_folds))
