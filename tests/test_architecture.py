import ast
from pathlib import Path

import pytest

import rulec

ROOT = Path(rulec.__file__).parent
PLUMBING = {"endpoint", "errors", "files", "frames", "progress"}
MAY_IMPORT = {
    "cli": {"report", "ensemble", "llm", "compiler", "encoders", "tables", "grammar"},
    "report": {"ensemble", "llm", "compiler", "grammar"},
    "ensemble": {"llm", "head", "compiler", "encoders", "tables", "grammar"},
    "llm": {"grammar"},
    "compiler": {"grammar"},
    "tables": {"grammar"},
    "encoders": set(),
    "head": set(),
    "grammar": set(),
}


def nodes_in(package):
    for path in (ROOT / package).rglob("*.py"):
        yield from ast.walk(ast.parse(path.read_text(encoding="utf-8")))


def imports_of(package):
    for node in nodes_in(package):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_point_one_way(package):
    used = {name.split(".")[1] for name in imports_of(package) if name.startswith("rulec.")}
    assert used <= MAY_IMPORT[package] | PLUMBING | {package}


def test_nothing_is_executed_or_unpickled():
    names = {node.id for node in nodes_in(".") if isinstance(node, ast.Name)}
    assert not names & {"exec", "eval", "__import__"}
    assert not {name.split(".")[0] for name in imports_of(".")} & {"pickle", "marshal", "runpy"}
