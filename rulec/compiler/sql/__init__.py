"""Typed trees to SQL that means the same in each engine. `docs/deployment.md` has the limits."""

from rulec.compiler.sql.dialects import DIALECTS
from rulec.compiler.sql.rules import rules_to_sql

__all__ = ["DIALECTS", "rules_to_sql"]
