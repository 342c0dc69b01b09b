"""A small generated table, replies about it, and a stand-in for an LLM."""

import datetime

import numpy as np
import polars as pl

import rulec
from rulec.grammar.printer import heading_text, quote_name

REPLIES = """Step 1. Debt strains a borrower, and income helps.

Conditions for class "bad":
- debt / income > 0.4
- missed payments >= 2
- home is in [rent]

Conditions for class "good":
- income > 60,000
- missed payments = 0
=====
### bad
- 2 <= missed payments
- income < 35000 and home is rent
- colour is red

### good
- home is own
- debt < 10000
"""
RULES = 'Class "bad":\n- missed payments >= 2\nClass "good":\n- income > 60000\n'


def loans(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    income, debt = rng.lognormal(10.8, 0.4, rows).round(2), rng.uniform(0, 40_000, rows).round(2)
    missed, home = rng.poisson(1, rows), rng.choice(["own", "rent"], rows)
    risk = 4 * debt / income + missed + (home == "rent") + rng.normal(0, 0.7, rows)
    opened = [
        datetime.date(2020, 1, 1) + datetime.timedelta(int(d)) for d in rng.integers(0, 900, rows)
    ]
    X = pl.DataFrame(
        {"income": income, "debt": debt, "missed payments": missed, "home": home, "opened": opened}
    )
    return X, pl.Series("outcome", np.where(risk > 3.4, "bad", "good"))


class Thresholds(rulec.Provider):
    """Writes one rule per class on each number column's median, and keeps what it was asked."""

    def __init__(self):
        self.requests = []

    def complete(self, request):
        self.requests.append(request)
        lines = []
        for position, label in enumerate(request.brief.classes):
            lines.append(heading_text(label))
            for profile in request.brief.profiles:
                name = quote_name(profile.column.name)
                if profile.column.kind == "number" and profile.quantiles:
                    median = profile.quantiles[len(profile.quantiles) // 2][1]
                    lines.append(f"- {name} {'>' if position % 2 else '<='} {median}")
                else:
                    lines.append(f"- {name} is missing")
        return rulec.Response("\n".join(lines))
