"""Gathers what a reviewer needs and fills in the templates."""

import base64
import hashlib
from functools import cache
from typing import TYPE_CHECKING

import jinja2
import numpy as np

from rulec.ensemble.formula import Formula
from rulec.ensemble.metrics import Evaluation
from rulec.ensemble.model import Model
from rulec.ensemble.model_file import model_to_json
from rulec.ensemble.summary import rule_table, unweighted_rules
from rulec.errors import DataError
from rulec.grammar.diagnostics import count
from rulec.report import plots
from rulec.report.effects import effects_of

if TYPE_CHECKING:
    from rulec.ensemble.classifier import RuleClassifier


def render_report(
    model: "Model | RuleClassifier",
    evaluation: Evaluation | None = None,
    *,
    not_evaluated: str | None = None,
) -> str:
    """The page, as HTML. `not_evaluated` says why there is no evaluation, if there is none."""
    fitted = getattr(model, "model_", model)
    if not isinstance(fitted, Model):
        raise DataError("a report needs a fitted model; call fit, or rulec.load")
    if evaluation is not None and evaluation.labels != fitted.labels:
        raise DataError("the evaluation is of a model with other classes")

    digest = hashlib.sha256(model_to_json(fitted).encode()).hexdigest()
    style = _templates().get_template("style.css").render(digest=digest)
    effects, table, formula = effects_of(fitted), rule_table(fitted), Formula(fitted.ensemble)
    page = _templates().get_template("page.html")
    return page.render(
        model=fitted,
        record=fitted.provenance,
        log=fitted.provenance.drafting,
        digest=digest,
        style=style,
        style_hash=base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
        evaluation=evaluation,
        not_evaluated=not_evaluated,
        auc_scale=evaluation and plots.auc_scale(evaluation),
        effects=effects,
        effect_scale=plots.effect_scale(effects),
        plotted=_plotted_classes(fitted),
        rules=table.to_dicts(),
        unweighted=unweighted_rules(fitted),
        offsets=(formula.shares @ formula.offsets).tolist(),
    )


def _plotted_classes(model: Model) -> list[int]:
    """Of two classes one mirrors the other, so only the rarer is drawn, or else the second."""
    if len(model.classes) > 2:
        return list(range(len(model.classes)))
    sizes = model.provenance.base_rate or model.provenance.label_counts
    return [1 - int(np.argmin(sizes[::-1]))]


def _signed(value: float) -> str:
    return f"{value:+z.2f}".replace("-", "−")


def _share(value: float) -> str:
    """Never rounds a rare case away."""
    if 0 < value < 0.01:
        return "<1%"
    return ">99%" if 0.99 < value < 1 else f"{value:.0%}"


@cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rulec.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        counted=count,
        grouped="{:,}".format,
        signed=_signed,
        share=_share,
        label_lines=plots.label_lines,
    )
    return environment
