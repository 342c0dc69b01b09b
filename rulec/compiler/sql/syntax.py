"""sqlglot trees for formulas, constants and names. A user's text is never parsed as SQL."""

import datetime
import math
import re
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction
from functools import cache
from typing import cast

import sqlglot
from sqlglot import exp

from rulec.compiler.sql.dialects import DUCKDB, POSTGRES, SPARK, SQLITE, Dialect
from rulec.errors import DataError, UnsupportedError

Sql = exp.Expr
Constant = bool | int | float | str | datetime.date | None

# Settings decide what a backslash means, clients mangle control characters, and Spark expands
# ${...} even inside quotes.
_AWKWARD = re.compile(r"([\x00-\x1f\\]|\$(?=\{))")
_NAME_PART = re.compile(r'"((?:[^"]|"")+)"|`((?:[^`]|``)+)`|([^."`][^.]*)')
_DOTTED_NAME = re.compile(rf"(?:{_NAME_PART.pattern})(?:\.(?:{_NAME_PART.pattern}))*")
_LONGEST_CHAIN = 50
_BINDING: tuple[tuple[type[Sql], ...], ...] = (
    (exp.Or,),
    (exp.And,),
    (exp.Not,),
    (exp.Predicate,),
    (exp.DPipe, exp.Collate),
    (exp.Add, exp.Sub),
    (exp.Mul, exp.Div, exp.Mod),
    (exp.Neg,),
)
"""Operators, loosest first."""


class Syntax:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect

    def fill(self, formula: str, **operands: Sql | Constant) -> Sql:
        """The formula with a copy of each operand in place of its name."""
        tree = _parse(formula, self.dialect.name).copy()
        for slot in list(tree.find_all(exp.Column)):
            if slot.name in operands:
                value = self.constant(operands[slot.name])
                if slot.parent is None:
                    return value
                slot.replace(_bracket(value, slot.parent, slot.arg_key == "this"))
        return tree

    def uses(self, formula: str, operand: str) -> int:
        slots = _parse(formula, self.dialect.name).find_all(exp.Column)
        return sum(slot.name == operand for slot in slots)

    def chain(self, operator: type[exp.Binary], operands: Sequence[Sql]) -> Sql:
        """`a + b + c`, in bracketed groups if long, because engines limit a tree's depth."""
        if len(operands) > _LONGEST_CHAIN:
            starts = range(0, len(operands), _LONGEST_CHAIN)
            groups = [self.chain(operator, operands[at : at + _LONGEST_CHAIN]) for at in starts]
            return self.chain(operator, groups)
        if len(operands) == 1:
            return operands[0]
        parent = operator()
        result = _bracket(operands[0], parent, True)
        for operand in operands[1:]:
            result = operator(this=result, expression=_bracket(operand, parent, False))
        return result

    def one_of(self, subject: Sql, options: Sequence[Constant]) -> Sql:
        if len(options) == 1:
            return self.fill("x = y", x=subject, y=options[0])
        test = self.fill("x IN (0)", x=subject)
        test.set("expressions", [self.constant(option) for option in options])
        return test

    def case(
        self, arms: Sequence[tuple[Sql | Constant, Sql | Constant]], default: Sql | Constant = None
    ) -> Sql:
        ifs = [exp.If(this=self.constant(test), true=self.constant(then)) for test, then in arms]
        otherwise = None if default is None else self.constant(default)
        return exp.Case(ifs=ifs, default=otherwise) if ifs else self.constant(default)

    def failure(self, reason: str, value: Sql, sql_type: str) -> Sql:
        """Stops the query, naming the value, unless that is null."""
        message = self.fill("x || y", x=f"rulec: {reason}: ", y=value)
        error = self.fill(self.dialect.fail.format(type=sql_type), x=message)
        if self.dialect is POSTGRES:
            return error
        return self.case([(self.fill("x IS NOT NULL", x=value), error)])

    def constant(self, value: Sql | Constant) -> Sql:
        match value:
            case None:
                return exp.null()
            case bool():
                return exp.Boolean(this=value)
            case int():
                return exp.Literal.number(value)
            case float():
                return self._double(value)
            case str():
                return self._string(value)
            case datetime.date():
                formula = "x" if self.dialect is SQLITE else "CAST(x AS DATE)"
                return self.fill(formula, x=value.isoformat())
        return value.copy()

    def approximate(self, number: float) -> Sql:
        """A literal that acts as a double beside another one. SQLite may misread its last bit."""
        text = repr(abs(number))
        if self.dialect is not SQLITE:
            text = text.removesuffix(".0")
        # Without an exponent it is a decimal, and a long one may not cast to the nearest double.
        if self.dialect in (DUCKDB, SPARK) and "e" not in text and len(text) > 15:
            text += "e0"
        literal = exp.Literal(this=text, is_string=False)
        return exp.Neg(this=literal) if number < 0 else literal

    def _double(self, number: float) -> Sql:
        if math.isinf(number):
            return self.fill(("-" if number < 0 else "") + self.dialect.infinity)
        if self.dialect is SQLITE and not _reads_exactly(number):
            exponent = math.frexp(math.ulp(number))[1] - 1
            return self.fill("x * POWER(2, y)", x=int(math.ldexp(number, -exponent)), y=exponent)
        return self.approximate(number)

    def _string(self, text: str) -> Sql:
        if "\0" in text and self.dialect in (POSTGRES, SQLITE):
            raise UnsupportedError(
                f"{self.dialect.title} cannot match the NUL character in {text!r}; "
                "remove it from the data and the rules"
            )
        pieces = [
            self.fill("CHR(x)", x=ord(piece)) if place % 2 else exp.Literal.string(piece)
            for place, piece in enumerate(_AWKWARD.split(text))
            if piece or not text
        ]
        return self.chain(exp.DPipe, pieces)

    def name(self, name: str) -> exp.Identifier:
        if not self.can_name(name):
            raise UnsupportedError(
                f"{self.dialect.title} cannot spell the name {name!r}; rename it and compile again"
            )
        return exp.Identifier(this=name, quoted=True)

    def can_name(self, name: str) -> bool:
        return bool(name) and "\0" not in name and not (self.dialect is SPARK and "${" in name)

    def table(self, dotted: str) -> list[exp.Identifier]:
        """The parts of `a.b`. A part that holds a dot is written in double quotes or backticks."""
        if not _DOTTED_NAME.fullmatch(dotted):
            raise DataError(f'{dotted!r} is not a table name such as sales.loans or "v1.2".loans')
        parts = _NAME_PART.findall(dotted)
        return [self.name(a.replace('""', '"') + b.replace("``", "`") + c) for a, b, c in parts]


@cache
def _parse(formula: str, dialect: str) -> Sql:
    select = sqlglot.parse_one(f"SELECT {formula}", dialect=dialect)
    return cast(Sql, select.expressions[0].pop())


def _binding(node: Sql) -> int | None:
    return next((rank for rank, kinds in enumerate(_BINDING) if isinstance(node, kinds)), None)


def _bracket(operand: Sql, parent: Sql, is_first: bool) -> Sql:
    """sqlglot prints a tree's operators in order and adds no brackets of its own."""
    inner, outer = _binding(operand), _binding(parent)
    if inner is None or outer is None:
        return operand
    continues_chain = inner == outer and is_first and not isinstance(parent, exp.Predicate)
    # Engines disagree on how tightly || binds, and a reader should not need to know of AND and OR.
    is_unclear = isinstance(operand, exp.DPipe | exp.And | exp.Collate)
    if continues_chain or (inner > outer and not is_unclear):
        return operand
    return exp.Paren(this=operand)


def _reads_exactly(number: float) -> bool:
    """SQLite rounds a literal twice, which can go wrong near the midpoint of two doubles."""
    decimal = Decimal(repr(number)).normalize()
    digits = len(decimal.as_tuple().digits)
    if digits > 15 or abs(decimal.adjusted() - digits + 1) > 22:
        return False
    return abs(Fraction(decimal) - Fraction(number)) <= 0.499 * math.ulp(number)
