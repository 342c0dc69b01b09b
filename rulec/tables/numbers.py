"""Numbers as people write them: either decimal mark, grouped digits, signs and units."""

import re
from math import sqrt

import polars as pl

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹])"
_UNIT = rf"{_CURRENCY}|%|°[CF]?|[A-Za-z]{{2,6}}|\s[A-Za-z]"
_BEFORE = rf"^[-+(]?({_CURRENCY}\s?)"
_AFTER = rf"\d(\s?(?:{_UNIT}))[-)]?$"
LIKE_A_NUMBER = rf"^[-+−(]?{_CURRENCY}?\s?-?[.,]?\d(?:[\d.,'’\s]|[eE][-+]?\d)*(?:{_UNIT})?[-)]?$"
ZERO_PADDED = r"^0[0-9]+$"
_MOST_LEVELS = 12


def unit_of(cells: pl.Series) -> str:
    """The currency sign or unit that most cells carry, or an empty string."""
    for pattern in (_BEFORE, _AFTER):
        units = cells.str.extract(pattern).str.strip_chars().drop_nulls()
        if units.n_unique() == 1 and 2 * len(units) > cells.count():
            return str(units[0])
    return ""


def normalise(cells: pl.Series, unit: str) -> pl.Series:
    """Without `unit`, and with any minus sign in front."""
    cells = cells.str.normalize("NFKC").str.replace(r"^[−–]", "-")
    if unit:
        cells = cells.str.replace(rf"\s?{pl.escape_regex(unit)}\s?", "")
    return cells.str.replace(r"^\((.*)\)$|^(.+)-$", "-${1}${2}")


def parse_plain(cells: pl.Series) -> pl.Series:
    """Numbers as programs write them; null for anything else."""
    whole = cells.cast(pl.Int64, strict=False)
    if whole.null_count() == cells.null_count():
        return whole
    real = cells.cast(pl.Float64, strict=False)
    return whole if real.null_count() == whole.null_count() else real


def parse(cells: pl.Series, decimal: str) -> pl.Series:
    """The numbers that cells spell if `decimal` is the decimal mark; null for the rest."""
    other = "," if decimal == "." else "."
    if decimal == "," and _is_mostly_grouped(cells):
        # A spreadsheet that took 1.100 for a fraction has saved it as 1.1.
        cells = cells.str.replace(r"^(-?\d+\.\d{1,2})$", "${1}00")
        cells = cells.str.replace(r"^(-?\d+\.\d{3})0$", "${1}")
    gap = f"[{other} '’]"
    grouped = rf"^[-+]?[1-9]\d{{0,2}}(?:{gap}\d\d)*(?:{gap}\d{{3}})+(?:[{decimal}]\d*)?$"
    cell = pl.first()
    digits = (
        pl.when(cell.str.contains(grouped))
        .then(cell.str.replace_all(gap, ""))
        .when(~cell.str.contains(other, literal=True))
        .then(cell)
    )
    return parse_plain(cells.to_frame().select(digits.str.replace(",", ".")).to_series())


def _is_mostly_grouped(cells: pl.Series) -> bool:
    """Whether every point could separate thousands, allowing for lost final zeros."""
    pointed = cells.filter(cells.str.contains(".", literal=True))
    return (
        pointed.str.contains(r"^[-+]?[1-9]\d{0,2}\.\d{1,3}$").all()
        and 2 * pointed.str.contains(r"\.\d{3}$").sum() > len(pointed) > 0
    )


def proves_point(cells: pl.Series) -> bool:
    """Whether plain numbers include a point that cannot be between thousands."""
    return cells.str.contains(".", literal=True).any() and not _is_mostly_grouped(cells)


def looks_like_counts(cells: pl.Series) -> bool:
    """Whether whole numbers run into the hundreds and stop, as if 999 were followed by 1.000."""
    whole = cells.cast(pl.Int64, strict=False).drop_nulls().abs()
    return 10 * len(whole) >= cells.count() and (whole >= 100).any() and (whole < 1000).all()


def are_strays(words: pl.Series, numbers: pl.Series) -> bool:
    """Whether `words` are mistakes among `numbers`, not categories such as 2, 3, 4, 5more."""
    rows = len(words) + len(numbers)
    if numbers.n_unique() <= _MOST_LEVELS and numbers.is_in(_levels(numbers)).all():
        return len(words) <= sqrt(rows) / 4
    spellings = words.n_unique()
    return 10 * len(words) <= rows or spellings <= min(3, numbers.n_unique() - 1)


def _levels(numbers: pl.Series) -> list[object]:
    """Values that could be the steps of a scale: small whole numbers, or ones that recur."""
    is_step = (numbers % 1 == 0) & ((numbers.abs() <= _MOST_LEVELS) | numbers.is_duplicated())
    return numbers.filter(is_step).unique().to_list()


def has_lost_separator(cell: str) -> bool:
    return bool(re.fullmatch(r"-?[\d.,]+\s+-?[\d.,]+", cell))
