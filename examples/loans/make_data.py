"""Writes the invented loan tables that the README and docs/walkthrough.md use.

    python examples/loans/make_data.py FOLDER [--rows N]

Every value is drawn from a seeded generator; no row describes a real person or company.
"""

import argparse
import itertools
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow.parquet as pq
from numpy.typing import NDArray

HERE = Path(__file__).parent
BATCH_ROWS = 100_000
REVIEWED = {"good": 24, "bad": 6}
LATER_ROWS = 400
SMALL_ROWS = 2_000
SMALL_COLUMNS = [
    "annual_income",
    "loan_amount",
    "purpose",
    "housing",
    "employment",
    "years_in_job",
    "credit_score",
    "debt_to_income",
    "missed_payments_12m",
    "savings",
]

# What an employer's trade adds to the log odds of going bad.
TRADES = {
    "Staffing": 0.9,
    "Couriers": 0.6,
    "Taverns": 0.6,
    "Builders": 0.3,
    "Stores": 0.1,
    "Foods": 0.0,
    "Insurance": -0.2,
    "Engineering": -0.3,
    "Academy": -0.5,
    "Hospital": -0.6,
}
PLACES = [
    start + end
    for start, end in itertools.product(
        ["Brul", "Cravv", "Drem", "Fenz", "Gorv", "Halq", "Kesp", "Morz", "Quil", "Velt", "Zarn"],
        ["amoor", "endale", "iford", "owick", "ustead", "ythorpe"],
    )
]
EMPLOYERS = pl.Series(
    [f"{place} {trade}{form}" for trade in TRADES for place in PLACES for form in ("", " Ltd")]
)
TYPICAL_DEBTS = {"card": 2_000, "overdraft": 400, "car_loan": 7_000, "personal_loan": 4_000}
TYPICAL_SPENDING = {
    "groceries": 320,
    "utilities": 160,
    "transport": 140,
    "dining": 110,
    "clothing": 70,
    "travel": 90,
    "insurance": 60,
    "subscriptions": 35,
    "education": 30,
    "cash": 120,
}

Columns = dict[str, Any]


class Applicants:
    """Two hidden traits, means and strain, make the columns agree with one another."""

    def __init__(self, rows: int, seed: list[int]) -> None:
        self.rows, self.rng = rows, np.random.default_rng(seed)
        self.means = self.noise()
        self.strain = 0.95 * self.noise() - 0.3 * self.means

    def noise(self) -> NDArray[np.float64]:
        return self.rng.standard_normal(self.rows)

    def amount(self, typical: Any, means: float = 0, strain: float = 0, spread: float = 0.5) -> Any:
        trend = means * self.means + strain * self.strain
        return (typical * np.exp(trend + spread * self.noise())).round().astype(np.int64)

    def count(self, typical: float, strain: float = 0) -> NDArray[np.int64]:
        return self.rng.poisson(typical * np.exp(strain * self.strain))

    def chance(self, share: Any) -> NDArray[np.bool_]:
        return np.asarray(self.rng.random(self.rows) < share)

    def pick(self, **shares: float) -> pl.Series:
        names = pl.Series([name.replace("_", " ") for name in shares])
        return names.gather(self.rng.choice(len(shares), self.rows, p=list(shares.values())))

    def with_gaps(self, values: Any, share: float) -> pl.Series:
        return pl.Series(values).scatter(np.flatnonzero(self.chance(share)), None)


def application_form(a: Applicants) -> Columns:
    income = a.amount(380, means=0.4, spread=0.15) * 100
    loan = (a.amount(80, means=0.2, strain=0.1) + 10) * 100
    term = a.rng.choice([12, 24, 36, 48, 60], a.rows)
    district, sector = (pl.Series(a.rng.integers(1, n, a.rows)).cast(pl.String) for n in (40, 10))
    return {
        "applied_on": np.datetime64("2025-01-01") + a.rng.integers(0, 540, a.rows),
        "gender": a.pick(female=0.49, male=0.49, other=0.02),
        "age": a.rng.integers(19, 72, a.rows),
        "marital_status": a.pick(single=0.45, married=0.43, divorced=0.12),
        "postcode": "QZ" + district + " " + sector + "XX",
        "channel": a.pick(online=0.55, branch=0.25, broker=0.2),
        "purpose": a.pick(car=0.3, home_repair=0.25, debt_consolidation=0.3, holiday=0.15),
        "loan_amount": loan,
        "term_months": term,
        "monthly_payment": (loan * (1 / term + 0.005)).round(2),
        "has_guarantor": a.chance(0.1),
        "is_secured": a.chance(0.2),
        "employer": a.with_gaps(EMPLOYERS.gather(a.rng.choice(len(EMPLOYERS), a.rows)), 0.04),
        "employment": a.pick(permanent=0.65, part_time=0.12, temporary=0.13, contractor=0.1),
        "years_in_job": a.with_gaps(a.amount(40, 0.2, -0.25, 0.8).clip(0, 350) / 10, 0.06),
        "annual_income": income,
        "other_income": a.amount(2_000, means=0.4) * a.chance(0.25),
        "income_verified": a.chance(0.7),
        "housing": a.pick(rent=0.45, mortgage=0.35, own=0.12, with_family=0.08),
        "housing_cost": a.amount(700, means=0.25, spread=0.3),
        "years_at_address": a.amount(45, strain=-0.15, spread=0.8).clip(0, 400) / 10,
        "dependants": a.count(0.8),
        "savings": a.with_gaps(a.amount(250, 0.6, -0.7, 0.8) * 10, 0.1),
        "existing_customer": a.chance(0.4),
    }


def credit_file(a: Applicants) -> Columns:
    score = (670 - 50 * a.strain + 40 * a.noise()).clip(300, 850).astype(np.int64)
    columns: Columns = {
        "credit_score": a.with_gaps(score, 0.03),
        "credit_history_years": a.amount(10, means=0.15).clip(0, 45),
        "debt_to_income": a.amount(26, strain=0.25, spread=0.35).clip(0, 120) / 100,
        "card_utilisation": a.with_gaps(a.amount(35, strain=0.35).clip(0, 110) / 100, 0.08),
        "missed_payments_12m": a.count(0.4, strain=0.8),
        "credit_searches_6m": a.count(1.3, strain=0.35),
        "accounts_opened_12m": a.count(0.7, strain=0.2),
        "defaults_6y": a.count(0.08, strain=0.8),
        "court_judgments": a.count(0.03, strain=0.7),
        "payday_loans_12m": a.count(0.1, strain=0.9),
        "address_confirmed": a.chance(0.88),
    }
    for product, typical in TYPICAL_DEBTS.items():
        accounts = a.count(1.5 if product == "card" else 0.5)
        balance = a.amount(typical, 0.2, 0.25) * accounts
        columns |= {
            f"{product}_accounts": accounts,
            f"{product}_balance": balance,
            f"{product}_monthly_cost": balance // 30,
            f"{product}_late_24m": a.count(0.2, strain=0.6) * (accounts > 0),
            f"{product}_age_months": pl.Series(a.amount(30)).set(pl.Series(accounts == 0), None),
        }
    return columns


def bank_statements(a: Applicants) -> Columns:
    balance = a.amount(1_200, 0.4, -0.4)
    return {
        "monthly_inflow": a.amount(2_600, means=0.4, spread=0.2),
        "inflow_variation": a.amount(12, strain=0.15).clip(0, 100) / 100,
        "days_overdrawn_90d": a.count(3, strain=0.9).clip(0, 90),
        "bounced_debits_90d": a.count(0.2, strain=0.8),
        "standing_orders": a.count(4),
        "card_payments_30d": a.count(35),
        "bank_account_years": a.amount(8).clip(0, 45),
        **{f"balance_{m}m_ago": a.amount(balance, spread=0.3) - 200 for m in range(1, 7)},
        **{f"spend_{name}": a.amount(n, means=0.3) for name, n in TYPICAL_SPENDING.items()},
        "spend_gambling": a.amount(60, strain=0.4, spread=1) * a.chance(0.2),
    }


def outcomes(table: pl.DataFrame, a: Applicants) -> pl.Series:
    """About one loan in five goes bad. The columns that must not be used play no part."""
    column = pl.col
    parts = [
        (670 - column("credit_score")) / 110,
        3 * (column("debt_to_income") - 0.3),
        0.4 * column("missed_payments_12m").clip(0, 4),
        2.5 * (column("loan_amount") / column("annual_income")).clip(0, 0.8),
        0.8 * (column("employment") == "temporary"),
        0.4 * (column("purpose") == "debt consolidation"),
        0.3 * (column("housing") == "rent"),
        -0.5 * (column("savings") > 5_000),
        -0.06 * column("years_in_job").clip(0, 10),
        -0.6 * column("has_guarantor"),
        0.7 * (column("spend_gambling") > 100),
        column("employer").str.extract(r" (\w+)").replace_strict(TRADES, default=0.0),
    ]
    log_odds = table.select(pl.sum_horizontal(parts)).to_series().to_numpy() + 0.3 * a.strain - 2.8
    return pl.Series("outcome", np.where(a.chance(1 / (1 + np.exp(-log_odds))), "bad", "good"))


def loans(rows: int, seed: list[int], first_id: int = 0) -> pl.DataFrame:
    """80 columns, then the outcome."""
    a = Applicants(rows, seed)
    ids = "A" + pl.int_range(first_id, first_id + rows, eager=True).cast(pl.String).str.zfill(8)
    table = pl.DataFrame(
        {"application_id": ids, **application_form(a), **credit_file(a), **bank_statements(a)}
    )
    return table.with_columns(outcomes(table, a))


def is_reviewed() -> pl.Expr:
    place_in_class = pl.int_range(pl.len()).over("outcome")
    return place_in_class < pl.col("outcome").replace_strict(REVIEWED)


def write_applications(path: Path, rows: int) -> None:
    batches = (
        loans(min(BATCH_ROWS, rows - start), [0, start], 10_000 + start).drop("outcome").to_arrow()
        for start in range(0, rows, BATCH_ROWS)
    )
    first = next(batches)
    with pq.ParquetWriter(path, first.schema, compression="zstd") as writer:
        for batch in itertools.chain([first], batches):
            writer.write_table(batch)


def write_all(folder: Path, rows: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_applications(folder / "applications.parquet", rows)
    loans(1_000, [1]).filter(is_reviewed()).write_csv(folder / "reviewed.csv")
    loans(LATER_ROWS, [2], 1_000).write_csv(folder / "later.csv")
    known_outcome = pl.when(is_reviewed()).then("outcome")
    loans(SMALL_ROWS, [3]).select(*SMALL_COLUMNS, known_outcome).write_csv(folder / "small.csv")
    loans(LATER_ROWS, [4]).select(*SMALL_COLUMNS, "outcome").write_csv(folder / "small-later.csv")
    if not folder.samefile(HERE):
        for name in ("replies.txt", "small-replies.txt", "descriptions.json"):
            shutil.copyfile(HERE / name, folder / name)


def main() -> None:
    parser = argparse.ArgumentParser(description="Write invented loan tables.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=20_000, help="unlabelled applications")
    arguments = parser.parse_args()
    if arguments.rows < 1:
        parser.error("--rows must be at least 1")
    write_all(arguments.folder, arguments.rows)
    print(f"Wrote {arguments.rows:,} applications and the labelled tables to {arguments.folder}")


if __name__ == "__main__":
    main()
