"""What a user can say about a file when its contents leave a doubt."""

import codecs
import re
import sys
from dataclasses import dataclass
from functools import cached_property

from rulec.errors import DataError


@dataclass(frozen=True)
class ReadOptions:
    """Every default means "work it out". Errors name each field as `--field-name`."""

    separator: str | None = None
    """The character between fields, or `tab`."""
    decimal: str | None = None
    """The decimal mark: `.` or `,`."""
    thousands: str | None = None
    """The mark between thousands: `.` or `,`."""
    encoding: str | None = None
    """The text encoding, such as `cp1252`."""
    header: int | None = None
    """The line or row that names the columns, counted from 1; 0 if there is none."""
    sheet: str | None = None
    """The name of an Excel sheet, or its number from 1."""
    date_format: str | None = None
    """A format such as `%d/%m/%Y`, or `excel` for a spreadsheet's day numbers."""
    missing: tuple[str, ...] = ()
    """More values that stand for a missing one, in every column."""
    text_columns: tuple[str, ...] = ()
    """Columns to keep as text, whatever they look like."""
    skip_lines: str | None = None
    """Lines of a text file, or rows of a sheet, to leave out, such as `7,20-25,300-`."""

    def __post_init__(self) -> None:
        if self.delimiter is not None and not re.fullmatch(r"[\x01-\t -!#-~]", self.delimiter):
            raise DataError(f"--separator takes one character or `tab`, not {self.separator!r}")
        if {self.decimal, self.thousands} - {None, ".", ","}:
            raise DataError("--decimal and --thousands take `.` or `,`")
        if self.decimal is not None and self.decimal == self.thousands:
            raise DataError("--decimal and --thousands must differ")
        if self.header is not None and self.header < 0:
            raise DataError("--header takes a line number from 1, or 0 for no header")
        if self.skip_lines and not re.fullmatch(r"( *\d+(-\d*)? *(,|$))+", self.skip_lines):
            raise DataError(f"--skip-lines takes lines such as 7,20-25, not {self.skip_lines!r}")
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise DataError(f"--encoding {self.encoding} is not a known encoding") from None

    @property
    def delimiter(self) -> str | None:
        return "\t" if self.separator in ("tab", "\\t") else self.separator

    @property
    def decimal_mark(self) -> str | None:
        """Naming either mark settles the other."""
        return self.decimal or {".": ",", ",": "."}.get(self.thousands or "")

    @cached_property
    def skipped(self) -> tuple[range, ...]:
        return tuple(
            range(int(first), int(last or first) + 1 if last or not dash else sys.maxsize)
            for first, dash, last in re.findall(r"(\d+)(-?)(\d*)", self.skip_lines or "")
        )

    def skips(self, line: int, count: int = 1) -> bool:
        """Whether any of `count` lines, from `line` on, is left out."""
        return any(line < lines.stop and lines.start < line + count for lines in self.skipped)

    def advice_on_lost_separator(self, line: int, unit: str) -> str:
        skip = self.advice_to_skip(line)
        return f"a separator seems lost. Correct it, or pass {skip} to leave the {unit} out"

    def advice_to_skip(self, line: int) -> str:
        """The option that leaves out `line` as well as those already left out."""
        return f"--skip-lines {f'{self.skip_lines},' if self.skip_lines else ''}{line}"
