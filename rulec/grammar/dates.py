"""Dates as people write them, wherever the day cannot be taken for the month."""

import datetime
import re

_MONTHS = (
    "jan(?:uary)?", "feb(?:ruary)?", "mar(?:ch)?", "apr(?:il)?", "may", "june?", "july?",
    "aug(?:ust)?", "sep(?:t|tember)?", "oct(?:ober)?", "nov(?:ember)?", "dec(?:ember)?",
)  # fmt: skip
_MONTH, _DAY = rf"(?:{'|'.join(_MONTHS)})\.?", "[0-9]{1,2}(?:st|nd|rd|th)?"
DATE = re.compile(
    r"(?:[0-9]{4}([-/])[0-9]{1,2}\1[0-9]{1,2}"
    rf"|(?:{_MONTH} {_DAY}|{_DAY} {_MONTH}),? [0-9]{{4}})(?!\w)",
    re.IGNORECASE | re.ASCII,
)


def read_date(text: str) -> datetime.date:
    """Raises `ValueError` if there is no such day."""
    if not DATE.fullmatch(text):
        return datetime.date.fromisoformat(text)
    numbers = [int(digits) for digits in re.findall("[0-9]+", text)]
    if len(numbers) == 3:
        return datetime.date(*numbers)
    month = next(n for n, name in enumerate(_MONTHS, 1) if re.search(name, text, re.IGNORECASE))
    return datetime.date(numbers[1], month, numbers[0])
