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
TWO_NUMBERS = r"-?[0-9.,]*[0-9][.,]?\s+-?[.,]?[0-9][0-9.,]*"
_MOST_LEVELS = 12


def unit_of(cells: pl.Series) -> str:
    """The currency sign or unit that most cells carry, or an empty string."""
    for pattern in (_BEFORE, _AFTER):
        units = cells.str.extract(pattern).str.strip_chars().drop_nulls()
        for unit in units.mode().head(1):
            count = (units == unit).sum()
            if 2 * count > cells.count() and 10 * count >= 9 * len(units):
                return str(unit)
    return ""


def same_unit(one: str, other: str) -> bool:
    """`kg` is `Kgs`, but `m` is not `ms`."""
    first, second = (re.sub(r"(?<=..)s$", "", unit.casefold()) for unit in (one, other))
    return first == second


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


def restore_zeros(cells: pl.Series) -> pl.Series:
    """Undoes the work of a spreadsheet that took 1.100 for a fraction and saved it as 1.1."""
    if not _is_mostly_grouped(cells):
        return cells
    return cells.str.replace(r"\.\d$", "${0}0").str.replace(r"\.\d\d$", "${0}0")


def _is_mostly_grouped(cells: pl.Series) -> bool:
    """Whether every point could separate thousands, allowing for lost final zeros."""
    pointed = cells.filter(cells.str.contains(".", literal=True))
    return (
        pointed.str.contains(r"^[-+]?[1-9]\d{0,2}\.\d{1,3}$").all()
        and 2 * pointed.str.contains(r"\.\d{3}$").sum() > len(pointed) > 0
    )


def proves_point(cells: pl.Series) -> bool:
    """Whether plain numbers include a point that cannot be between thousands."""
    return cells.str.contains(r"^-?0?\.").any() or (
        cells.str.contains(".", literal=True).any() and not _is_mostly_grouped(cells)
    )


def looks_like_counts(cells: pl.Series) -> bool:
    """Whether whole numbers run into the hundreds and stop, as if 999 were followed by 1.000."""
    whole = cells.cast(pl.Int64, strict=False).drop_nulls().abs()
    return 10 * len(whole) >= cells.count() and (whole >= 100).any() and (whole < 1000).all()


def is_rare(count: int, rows: int) -> bool:
    """Whether so few cells could be slips: 1 in 16 rows, 25 in 10,000."""
    return count <= sqrt(rows) / 4


def are_strays(words: pl.Series, numbers: pl.Series) -> bool:
    """Whether `words` are mistakes among `numbers`, not categories such as 2, 3, 4, 5more."""
    rows = len(words) + len(numbers)
    # The steps of a scale are few and whole, and either small or repeated.
    if numbers.n_unique() <= _MOST_LEVELS and (numbers % 1 == 0).all():
        is_small = (numbers.abs() <= _MOST_LEVELS).all()
        if is_small or 2 * numbers.n_unique() <= len(numbers):
            return is_rare(len(words), rows)
    return 10 * len(words) <= rows or words.n_unique() <= min(3, numbers.n_unique() - 1)


def has_lost_separator(cell: str) -> bool:
    return bool(re.fullmatch(TWO_NUMBERS, cell))


def are_codes(cells: pl.Series) -> bool:
    """Whether reading the cells as numbers would lose leading zeros or final digits."""
    if cells.str.contains(ZERO_PADDED).any():
        return not cells.str.contains(r"^-?\d+[.,]\d+$").any()
    long = cells.filter(cells.str.len_bytes() >= 19)
    overflows = long.cast(pl.Int64, strict=False).has_nulls()
    return overflows and cells.str.contains(r"^[0-9]+$").all()
