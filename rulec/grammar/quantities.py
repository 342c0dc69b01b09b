"""Numbers as people write them: separators, currency signs, percentages, multipliers, units."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from rulec.grammar.schema import Column

_PLAIN = r"(?:[0-9]+(?:_[0-9]{3})*(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?"
_GROUPED = (
    r"[1-9](?:[0-9]{0,2}(?:[,\u202f\u2009][0-9]{3})+|[0-9]?,[0-9]{2},000)(?![0-9])(?:\.[0-9]+)?"
)
_SCALE = r"\s?%(?!\s*[\d(`])|\s+per\s?cent\b|[kKMB]\b(?!/)|\s+(?:thousand|million|billion)\b"
_NUMBER = r"(?P<currency>[$€£¥₹]\s?|Rs\.? ?)?(?P<digits>{})(?P<scale>" + _SCALE + ")?"
NUMBER = re.compile(_NUMBER.format(f"{_GROUPED}|{_PLAIN}"))
UNGROUPED_NUMBER = re.compile(_NUMBER.format(_PLAIN))
_POWERS = {"k": 3, "thousand": 3, "m": 6, "million": 6, "b": 9, "billion": 9}

# Each dimension lists its units; each unit its spellings.
_DIMENSIONS = (
    "second seconds sec secs|minute minutes mins|hour hours hr hrs hourly|day days daily"
    "|week weeks weekly|month months monthly|year years yr yrs yearly annual|ms milliseconds",
    "kg kilogram kilograms|g gram grams|mg|lb lbs|oz|ton tons tonnes",
    "km kilometers kilometres|meter meters metre metres|cm|mm|mile miles|inch inches|ft feet",
    "$ usd dollar dollars|€ eur euro euros|£ gbp|¥ yen|₹ inr rupees|dm deutsche|cents",
    "mg/dl mm/dl|mmol/l|g/dl|mg/l",
    "mmhg hg|kpa|psi",
    "ml cc|liter liters litre litres",
    "kb|mb|gb|tb",
    "°c celsius|°f fahrenheit",
    "km/h kph|mph|m/s",
    "bpm|rpm|hz|mhz|ghz",
    "db decibels",
)
_UNITS = {
    spelling: (dimension, unit)
    for dimension, units in enumerate(_DIMENSIONS)
    for unit, spellings in enumerate(units.split("|"))
    for spelling in spellings.split()
}
_COUNTED = frozenset({"times", "points", "units", "people", "degrees", "pounds", "kg/m"})
_UNIT = re.compile(
    r"\s*(?P<open>\((?:in )?)?(?P<unit>mm Hg|(?:mu |[µμm])I?U/m[lL]"
    r"|[$€£]|°?[^\W\d_²]+(?:/[^\W\d_²]+)?)(?:(?<=/m)(?:\^?2|²))?(?!\w)"
    r"(?: old| of age)?(?: (?:per|a) (?P<period>[a-z]+))?(?(open)\))"
)
_RATE = re.compile(r" per ([a-z]+)\b")
_WORD = re.compile(r"[$€£¥₹]|°?[A-Za-z][a-z]*(?:/[a-z]+)?")
_IN_BULK = re.compile(r"thousand|million|billion|1,?000|(?<![a-z])[km]\W*$", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Quantity:
    written: Decimal
    power: int = 0
    """Of ten: 3 for `50k`, -2 for `50%`."""

    @property
    def value(self) -> float:
        return float(self.written.scaleb(self.power) if self.power else self.written)


def quantity_of(number: re.Match[str]) -> Quantity:
    digits = Decimal(re.sub(r"[,_\u202f\u2009]", "", number["digits"]))
    scale = (number["scale"] or "").strip().lower()
    return Quantity(digits, _POWERS.get(scale, -2) if scale else 0)


def is_unit(text: str) -> bool:
    return text.lower() in _UNITS and not text.endswith(("ly", "annual"))


def unit_at(text: str, start: int, column: Column | None) -> tuple[int, list[str]] | None:
    """The end and the words of a unit: a known one, or a noun of the column's description."""
    if (rate := _RATE.match(text, start)) and rate[1] in _UNITS:
        return rate.end(), [rate[1]]
    if not (match := _UNIT.match(text, start)):
        return None
    unit = match["unit"].lower().replace("mm hg", "mmhg")
    described = column is not None and unit.endswith("s") and len(unit) > 4
    if not (
        unit in _UNITS
        or unit in _COUNTED
        or unit.endswith("u/ml")
        or (column and described and unit[:-1] in f"{column.name} {column.description}".lower())
    ):
        return None
    period = match["period"]
    if period and period not in _UNITS:
        return None
    return match.end(), [unit, period] if period else [unit]


def unit_conflict(units: list[str], quantity: Quantity | None, column: Column) -> str | None:
    """The column's own unit, if the rule's is another of the same dimension."""
    if quantity and quantity.power > 0:
        bulk = _IN_BULK.search(column.name) or _IN_BULK.search(column.description)
        if bulk:
            return "thousands or millions"
    stated = _stated_units(column.name, column.description, column.kind == "date")
    for unit in units:
        if (key := _UNITS.get(unit)) and key not in stated:
            for other, spelling in stated.items():
                if other[0] == key[0]:
                    return spelling
    return None


@lru_cache(maxsize=1024)
def _stated_units(name: str, description: str, is_date: bool) -> dict[tuple[int, int], str]:
    words = [word.lower() for word in _WORD.findall(f"{name} {description.lower()}")]
    stated = {_UNITS[word]: word for word in (["days"] if is_date else words) if word in _UNITS}
    if "age" in words and not any(dimension == 0 for dimension, _ in stated):
        stated[_UNITS["years"]] = "years"
    return stated
