"""Dates as people write them, with or without a time of day."""

from datetime import date

import polars as pl

_DAY = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[- ]\p{L}{3,9}[- ]\d{2,4}|\p{L}{3,9} \d\d?,? \d{4}"
_TIME = r",?[ T](\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[AaPp][Mm])?) ?(?:Z|UTC|[-+]\d\d:?(?:\d\d)?)?$"
LIKE_A_DATE = rf"^(?:{_DAY})(?:$|{_TIME})"
EXCEL = "excel"
FORMATS = (
    *(f"%Y{mark}%m{mark}%d" for mark in "-/."),
    *(f"{one}{mark}{two}{mark}%Y" for mark in "/.-" for one, two in (("%d", "%m"), ("%m", "%d"))),
    *("%d/%m/%y", "%m/%d/%y", "%d %B %Y", "%d-%B-%Y", "%d-%B-%y", "%B %d, %Y", "%B %d %Y"),
    "%Y%m%d",
)
_TIME_FORMATS = ("%H:%M:%S%.f", "%H:%M", "%I:%M:%S%p", "%I:%M%p")
_EXCEL_DAY_OF_1970 = 25_569
_EARLIEST = date(1000, 1, 1)


def parse_days(cells: pl.Series, spelling: str) -> pl.Series:
    """The dates that cells spell in one format; null for the rest."""
    if spelling == EXCEL:
        days = cells.cast(pl.Float64, strict=False).floor() - _EXCEL_DAY_OF_1970
        return days.cast(pl.Int32, strict=False).cast(pl.Date)
    if "%H" not in spelling and "%I" not in spelling and _has_times(cells):
        cells = cells.str.replace(_TIME, "")
    days = cells.str.to_date(spelling, strict=False)
    if "%y" in spelling:
        # As in a spreadsheet, 55 is 1955; Polars would make it 2055.
        days = days.zip_with(days.dt.year() < 2050, days.dt.offset_by("-100y"))
    # %Y also accepts the 24 of 1/2/24, as the year 24.
    early = (days < _EARLIEST).fill_null(False)
    return days.set(early, None) if early.any() else days


def with_times(days: pl.Series, cells: pl.Series) -> pl.Series:
    """Adds the times of day in `cells`, as written and whatever their zone."""
    if not _has_times(cells):
        return days
    clock = pl.lit(cells.str.extract(_TIME).str.replace(" ", ""))
    times = [clock.str.to_time(spelling, strict=False) for spelling in _TIME_FORMATS]
    moments = pl.select(pl.lit(days).dt.combine(pl.coalesce(*times, pl.time(0)))).to_series()
    return days if (moments == days).all() else moments


def _has_times(cells: pl.Series) -> bool:
    return cells.str.contains(":", literal=True).any()
