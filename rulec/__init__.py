"""Compile LLM-written rules into a classifier that you can read, lint and edit."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rulec import encoders
    from rulec.compiler.lint import lint
    from rulec.ensemble.classifier import RuleClassifier, load
    from rulec.ensemble.ruleset import RuleSet, compile
    from rulec.ensemble.transformer import RuleTransformer
    from rulec.errors import DataError, ModelFileError, ProviderError, RulecError, UnsupportedError
    from rulec.grammar.diagnostics import Diagnostic, RuleError
    from rulec.grammar.inference import infer_schema
    from rulec.grammar.schema import Column, Schema
    from rulec.llm.provider import Provider, Request, Response
    from rulec.tables import ReadOptions, read_table

# Imported on first use, so that `rulec lint` starts without scikit-learn or torch.
_HOMES = {
    "compiler.lint": ["lint"],
    "ensemble.classifier": ["RuleClassifier", "load"],
    "ensemble.ruleset": ["RuleSet", "compile"],
    "ensemble.transformer": ["RuleTransformer"],
    "errors": ["DataError", "ModelFileError", "ProviderError", "RulecError", "UnsupportedError"],
    "grammar.diagnostics": ["Diagnostic", "RuleError"],
    "grammar.inference": ["infer_schema"],
    "grammar.schema": ["Column", "Schema"],
    "llm.provider": ["Provider", "Request", "Response"],
    "tables": ["ReadOptions", "read_table"],
}
__all__ = [
    "Column",
    "DataError",
    "Diagnostic",
    "ModelFileError",
    "Provider",
    "ProviderError",
    "ReadOptions",
    "Request",
    "Response",
    "RuleClassifier",
    "RuleError",
    "RuleSet",
    "RuleTransformer",
    "RulecError",
    "Schema",
    "UnsupportedError",
    "compile",
    "encoders",
    "infer_schema",
    "lint",
    "load",
    "read_table",
]


def __getattr__(name: str) -> Any:
    if name == "encoders":
        return import_module("rulec.encoders")
    if name == "__version__":
        return import_module("importlib.metadata").version("rulec")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"rulec.{home}"), name)
    raise AttributeError(f"module 'rulec' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
