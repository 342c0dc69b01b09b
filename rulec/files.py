"""Reading text, writing files whole or not at all, and the private cache folder."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rulec.errors import DataError

PathLike = str | os.PathLike[str]
STANDARD_STREAM = "-"


def read_text(path: PathLike) -> str:
    """The text of a file in any usual encoding; `-` is standard input."""
    data = sys.stdin.buffer.read() if path == STANDARD_STREAM else Path(path).read_bytes()
    return data.decode("utf-8-sig")


@contextmanager
def atomic_output(path: PathLike) -> Iterator[Path]:
    """A path to write to, which replaces `path` only if the block finishes."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise DataError(f"cannot write {path}: the folder {target.parent} does not exist")
    if target.is_dir():
        raise DataError(f"cannot write {path}: it is a folder")
    draft = target.with_name(f".{secrets.token_hex(4)}.{target.name}")
    try:
        draft.touch()
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with atomic_output(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def cache_folder(name: str) -> Path:
    """A folder that only its owner can read, under `RULEC_CACHE_DIR` or the user's cache."""
    import platformdirs

    folder = Path(os.environ.get("RULEC_CACHE_DIR") or platformdirs.user_cache_dir("rulec")) / name
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder
