"""Tokens for numbers, with their units checked against the column's."""

import re

from lark import Token

from rulec.grammar import quantities
from rulec.grammar.quantities import Quantity
from rulec.grammar.scan import VALUE_ENDS, Scan

_UNCLEAR_DATE = re.compile(r"\d{1,2}([-/.])\d{1,2}\1\d{4}(?!\d)")
_RUN_TOGETHER = re.compile(r"\d++(?:(?P<slash>/)\d|-\d+-\d)")
_DIGIT_AFTER_COMMA = re.compile(r",\d")
_CUT_THOUSANDS = re.compile(r"(?<=,)0\d\d")


def number_at(scan: Scan) -> re.Match[str] | None:
    grouped = not scan.brackets or scan.brackets[-1].groups_digits
    pattern = quantities.NUMBER if grouped else quantities.UNGROUPED_NUMBER
    return pattern.match(scan.text, scan.position)


def number(scan: Scan, match: re.Match[str]) -> Token:
    text, start, end = scan.text, scan.position, match.end()
    if _UNCLEAR_DATE.match(text, start):
        message = "day and month could be either way round"
        scan.refuse("ambiguous", message, "write the date as 2020-01-31", end)
    if (run := _RUN_TOGETHER.match(text, start)) and scan.in_equality and scan.column:
        is_fraction = run["slash"] and scan.column.numbers == "real"
        if not is_fraction and len(scan.columns) == 1:
            scan.refuse(
                "ambiguous", "this could be a list or arithmetic", "write {1, 2}", run.end()
            )
    has_items = scan.role in ("OPEN", "FUNCTION")
    if _CUT_THOUSANDS.match(text, start) or (not has_items and _DIGIT_AFTER_COMMA.match(text, end)):
        message = "this comma could mark decimals, thousands or a list"
        scan.refuse("ambiguous", message, "write 1234.5, and a space after a list's comma", end + 2)
    quantity = quantities.quantity_of(match)
    if (
        text[end - 1] == "%"
        and scan.bare
        and scan.schema.vocabulary.longest_at(text, scan.past_space(end))
    ):
        # Before a column, the sign is a remainder.
        quantity, end = Quantity(quantity.written), match.end("digits")
    token = scan.emit("NUMBER", end, quantity)
    if match["currency"] or quantity.power > 0:
        _check_units(scan, [(match["currency"] or "").strip()], quantity, end)
    skip_unit(scan, quantity)
    return token


def skip_unit(scan: Scan, quantity: Quantity | None) -> bool:
    text = scan.text
    if not scan.bare or not (unit := quantities.unit_at(text, scan.position, scan.column)):
        return False
    end, words = unit
    is_product = words[0] == "times" and text.startswith("(", scan.past_space(end))
    is_column = len(words[0]) < 3 and scan.schema.vocabulary.lookup(words[0])
    if is_product or is_column or not (VALUE_ENDS.match(text, end) or scan.operator_follows(end)):
        return False
    _check_units(scan, words, quantity, end)
    scan.position = end
    return True


def _check_units(scan: Scan, units: list[str], quantity: Quantity | None, end: int) -> None:
    if scan.column and (own := quantities.unit_conflict(units, quantity, scan.column)):
        suggestion = "give the number in the column's unit, with no unit after it"
        scan.refuse("ambiguous", f'"{scan.column.name}" is in {own}', suggestion, end)
