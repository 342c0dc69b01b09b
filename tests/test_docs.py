import os
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import polars as pl
import pytest

import rulec
from rulec.compiler.lint import lint_document
from rulec.grammar.diagnostics import ErrorCode, WarningCode
from rulec.grammar.document import read_document

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(text_of(p))], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path):
    """A page's blocks run in order as one Python script, in a folder that has `examples`."""
    steps = [
        code if language == "python" else f"subprocess.run(['bash', '-ec', {code!r}], check=True)"
        for language, code in BLOCK.findall(text_of(page))
    ]
    (tmp_path / "page.py").write_text("\n".join(["import subprocess", *steps]), encoding="utf-8")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(
        [sys.executable, "page.py"],
        cwd=tmp_path,
        env={**os.environ, "PATH": path},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", text_of(page))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_each_diagnostic_has_an_example_that_raises_it():
    examples = dict(
        re.findall(r"^\| `([a-z-]+)` \| `(.+?)` \|", text_of(ROOT / "docs/diagnostics.md"), re.M)
    )
    assert set(examples) == {*get_args(ErrorCode), *get_args(WarningCode)}
    frame = pl.DataFrame(
        {"age": [25, 40, 61], "income": [None, None, 52000], "home": ["rent", "own", "own"]}
    )
    secret = rulec.Column(name="secret", kind="number", excluded=True)
    schema = rulec.Schema(columns=(*rulec.infer_schema(frame).columns, secret))
    for code, example in examples.items():
        classes = ["yes", "no"] if code == "unknown-class" else None
        document = read_document(example.replace("⏎", "\n"), schema, classes)
        assert [found.code for found in lint_document(document, schema, frame)] == [code]
