"""Usefulness, diversity and parse failures of the proposed rules: appendices D, E and G."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from benchmarks.paper.store import Metrics
from benchmarks.paper.trial import Trial
from rulec.compiler.columns import conform
from rulec.ensemble.model import Model
from rulec.grammar.nodes import Condition

_KEPT_WEIGHT = 0.1


def rule_quality(trial: Trial) -> Metrics:
    """Shares from 0 to 1, on the test rows. A rule is useful if its AUC exceeds one half."""
    model = trial.model
    test = conform(trial.task.X[trial.rows[2]], model.schema)
    labels = trial.task.y[trial.rows[2]].to_numpy()

    def results(rules: list[Condition]) -> NDArray[np.floating]:
        return np.nan_to_num(trial.evidence.truth(rules, test))

    def useful(pairs: list[tuple[Condition, int]]) -> float:
        if not pairs:
            return float("nan")
        truth = results([rule for rule, _ in pairs])
        inside = labels[:, None] == np.array([model.classes[label] for _, label in pairs])
        lift = truth.mean(axis=0, where=inside) - truth.mean(axis=0, where=~inside)
        return float(np.mean(lift > 0))

    proposed = [(p.condition, p.label) for member in model.proposals for p in member]
    features = [results([p.condition for p in member]) for member in model.proposals]
    log = model.provenance.drafting
    assert log is not None
    metrics = {
        "useful": useful(proposed),
        "useful, paper head": useful(_kept(trial.retrain(head="paper"))),
        "useful, default head": useful(_kept(model)),
        "parse failures": (len(log.dropped) + len(log.repaired))
        / (len(log.dropped) + len(proposed)),
    }
    if len(features) > 1:
        pairs = combinations(features, 2)
        metrics["likeness"] = float(np.mean([matched_correlation(*pair) for pair in pairs]))
    return metrics


def matched_correlation(left: NDArray[np.floating], right: NDArray[np.floating]) -> float:
    """The mean correlation of two members' rules when paired one to one at best."""
    left, right = ((z - z.mean(axis=0)) / z.std(axis=0).clip(min=1e-9) for z in (left, right))
    correlations = left.T @ right / len(left)
    return float(correlations[linear_sum_assignment(correlations, maximize=True)].mean())


def _kept(model: Model) -> list[tuple[Condition, int]]:
    terms = (term for member in model.ensemble.members for term in member.terms)
    return [(model.ensemble.rules[t.rule], t.label) for t in terms if t.weight > _KEPT_WEIGHT]
