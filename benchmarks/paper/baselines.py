"""Logistic regression, a random forest and XGBoost, tuned on the grids of appendix C."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ParameterGrid, ParameterSampler, StratifiedKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.paper.store import Metrics
from benchmarks.paper.trial import Trial

_DEPTHS = [2, 4, 6, 8, 10, 12]
_PENALTIES = [10.0**power for power in range(-8, 1)]
GRIDS: dict[str, dict[str, list[Any]]] = {
    "logistic regression": {"l1_ratio": [0, 1], "C": [10.0**power for power in range(2, -6, -1)]},
    "random forest": {
        "bootstrap": [True, False],
        "max_depth": _DEPTHS,
        "n_estimators": [2**power for power in range(1, 9)],
    },
    "XGBoost": {
        "max_depth": _DEPTHS,
        "reg_alpha": _PENALTIES,
        "reg_lambda": _PENALTIES,
        "learning_rate": [0.01, 0.03, 0.1, 0.3],
    },
}


def score_baseline(trial: Trial, name: str, sample: int | None) -> Metrics:
    """Tunes on `sample` points of the grid, or on all of them, and refits on every label."""
    inputs, test_inputs = _encode(trial)
    labels = np.array([trial.classes.index(label) for label in trial.labels])
    grid = GRIDS[name]
    points = list(
        ParameterSampler(grid, sample, random_state=trial.split) if sample else ParameterGrid(grid)
    )

    def predict(point: dict[str, Any], rows: Any, others: NDArray[np.floating]) -> Any:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            estimator = _estimator(name, point, len(trial.classes))
            return estimator.fit(inputs[rows], labels[rows]).predict_proba(others)

    best = points[0]
    if (fewest := np.bincount(labels).min()) > 1:
        splitter = StratifiedKFold(4 if fewest >= 4 else 2, shuffle=True, random_state=trial.split)
        folds = list(splitter.split(inputs, labels))

        def held_out_auc(point: dict[str, Any]) -> float:
            return sum(_auc(labels[out], predict(point, kept, inputs[out])) for kept, out in folds)

        best = max(points, key=held_out_auc)
    return trial.judge(predict(best, slice(None), test_inputs), trial.classes)


def _auc(labels: NDArray[np.integer], probabilities: NDArray[np.floating]) -> float:
    """Macro one-vs-rest. `roc_auc_score` takes longer to check its input than these fits take."""
    scores = []
    for label, chances in enumerate(probabilities.T):
        margins = chances[labels == label, None] - chances[labels != label]
        scores.append((np.sign(margins).mean() + 1) / 2)
    return float(np.mean(scores))


def _estimator(name: str, point: dict[str, Any], n_classes: int) -> Any:
    if name == "random forest":
        return RandomForestClassifier(**point, random_state=0)
    if name == "XGBoost":
        from xgboost import XGBClassifier

        return XGBClassifier(**point, n_jobs=1, random_state=0)
    if not point["l1_ratio"]:
        return LogisticRegression(**point, max_iter=200)
    lasso = LogisticRegression(**point, solver="liblinear", tol=1e-2, random_state=0)
    return lasso if n_classes == 2 else OneVsRestClassifier(lasso)


def _encode(trial: Trial) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """Labelled and test rows, standardised and one-hot, on the columns that rulec may use."""
    labelled, test = trial.data.labelled, trial.task.X[trial.rows[2]]
    blocks = []
    for kind, encoder, rows in (
        ("number", StandardScaler(), trial.data.pool),
        ("category", OneHotEncoder(sparse_output=False, handle_unknown="ignore"), labelled),
    ):
        if names := [column.name for column in trial.data.schema.usable if column.kind == kind]:
            encoder.fit(rows[names].to_numpy())
            blocks.append([encoder.transform(part[names].to_numpy()) for part in (labelled, test)])
    inputs, test_inputs = (np.hstack(parts) for parts in zip(*blocks, strict=True))
    return inputs, test_inputs
