"""A whole model as one SQL query: the formula of `weights.Ensemble`, step by step."""

from collections import defaultdict
from collections.abc import Sequence

from sqlglot import exp

from rulec.compiler.sql.query import Query
from rulec.compiler.sql.rules import SqlBackend
from rulec.compiler.sql.syntax import Sql
from rulec.ensemble.formula import TIE, UNKNOWN_VALUES
from rulec.ensemble.model import Model
from rulec.ensemble.weights import Ensemble, Member, Term
from rulec.errors import UnsupportedError

# Up to this size, a ratio of two exponentials neither overflows nor underflows.
_SAFE_LOGIT = 300


def model_to_sql(model: Model, *, dialect: str, table: str, carry: Sequence[str] = ()) -> str:
    """A query for the carried columns, `prediction`, and `p_CLASS` for each class."""
    query, ensemble = Query(dialect, table), model.ensemble
    if ensemble.missing == "impute":
        raise UnsupportedError(
            "the model imputes the rules whose result is unknown, which SQL cannot do; "
            'refit it with missing="half" or missing="zero", or score with rulec itself'
        )
    backend = SqlBackend(query, ensemble.rules, model.schema, carry)
    features = _features(query, backend, ensemble)
    odds = _odds(query, ensemble, features, model.labels)
    probabilities = _probabilities(query, ensemble, odds, model.labels)
    names = [f"p_{label}" for label in model.labels]
    prediction = _prediction(query, model, probabilities)
    return query.select(
        [*backend.carried, ("prediction", prediction), *zip(names, probabilities, strict=True)]
    )


def _features(query: Query, backend: SqlBackend, ensemble: Ensemble) -> list[Sql]:
    unknown = UNKNOWN_VALUES[ensemble.missing]
    query.stage("shared", "Values that the rules use more than once.")
    truths = [query.fill(query.dialect.indicator, x=backend.condition(r)) for r in ensemble.rules]
    query.stage("rules", f"Each rule is 1 if true, 0 if false and {unknown:g} if unknown.")
    formula = f"COALESCE(x, {unknown:g})"
    return [query.let(query.fill(formula, x=x), f"rule_{n}") for n, x in enumerate(truths, 1)]


def _odds(
    query: Query, ensemble: Ensemble, features: Sequence[Sql], labels: Sequence[str]
) -> list[list[Sql]]:
    """Members by classes: each logit's exponential, up to a factor per member."""

    def weighted(terms: Sequence[Term], label: int) -> list[Sql]:
        weights: dict[int, float] = defaultdict(float)
        for term in terms:
            if term.label == label and term.weight:
                weights[term.rule] += term.weight
        return [
            query.fill("x * y", x=query.approximate(weight), y=features[rule])
            for rule, weight in weights.items()
        ]

    def logit(member: Member, k: int) -> Sql:
        terms = weighted(member.terms, k)
        offset = query.approximate(member.offsets[k])
        if not terms:
            return query.fill("CAST(x AS DOUBLE)", x=offset)
        return query.chain(exp.Add, [offset, *terms] if member.offsets[k] else terms)

    query.stage("scores", "Each member's score for each class: an offset plus weighted rules.")
    logits = [
        [query.let(logit(member, k), f"score_{m} {label}") for k, label in enumerate(labels)]
        for m, member in enumerate(ensemble.members, 1)
    ]
    query.stage("odds", "Exponentials of the scores, less the highest if they could overflow.")
    odds = []
    for m, (member, row) in enumerate(zip(ensemble.members, logits, strict=True), 1):
        if _largest_logit(member) > _SAFE_LOGIT:
            top = query.let(_greatest(query, row), f"top_{m}")
            # PostgreSQL's EXP raises an error where it would underflow.
            floor = query.constant(-2.0 * _SAFE_LOGIT)
            row = [_greatest(query, [query.fill("x - y", x=x, y=top), floor]) for x in row]
        pairs = zip(row, labels, strict=True)
        odds.append([query.let(query.fill("EXP(x)", x=x), f"odds_{m} {c}") for x, c in pairs])
    return odds


def _probabilities(
    query: Query, ensemble: Ensemble, odds: Sequence[Sequence[Sql]], labels: Sequence[str]
) -> list[Sql]:
    query.stage("totals", "Each member's total, which turns its odds into probabilities.")
    totals = [
        query.let(query.chain(exp.Add, [column.copy() for column in row]), f"total_{m}")
        for m, row in enumerate(odds, 1)
    ]
    query.stage("probabilities", "The members' probabilities, averaged by their shares.")
    whole = sum(member.share for member in ensemble.members)
    shares = [member.share / whole for member in ensemble.members]

    def average(k: int) -> Sql:
        parts = [
            query.fill(
                "x / y" if share == 1 else "x / y * z",
                x=row[k],
                y=total,
                z=query.approximate(share),
            )
            for row, total, share in zip(odds, totals, shares, strict=True)
        ]
        return query.chain(exp.Add, parts)

    return [query.let(average(k), f"p_{label}") for k, label in enumerate(labels)]


def _prediction(query: Query, model: Model, probabilities: Sequence[Sql]) -> Sql:
    """The first class that has the highest probability."""
    query.stage("winner", "The highest probability, less a margin within which classes tie.")
    best = query.let(query.fill(f"x - {TIE}", x=_greatest(query, probabilities)), "best")
    formula = "CAST(x AS DOUBLE)" if isinstance(model.classes[0], float) else "x"
    *labels, last = (query.fill(formula, x=label) for label in model.classes)
    wins = (query.fill("x >= y", x=p, y=best) for p in probabilities)
    return query.case(list(zip(wins, labels, strict=False)), last)


def _greatest(query: Query, values: Sequence[Sql]) -> Sql:
    operands = {f"x{place}": value for place, value in enumerate(values)}
    return query.fill(f"{query.dialect.max}({', '.join(operands)})", **operands)


def _largest_logit(member: Member) -> float:
    highest = list(member.offsets)
    for term in member.terms:
        highest[term.label] += term.weight
    return max(map(abs, (*member.offsets, *highest)))
