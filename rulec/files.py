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
# The Baltic and Vietnamese pages are left out: on short files they win over Western text.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp874", "cp932", "cp949", "gb18030", "big5hkscs"),
)


def read_text(path: PathLike) -> str:
    """The text of a file in any usual encoding; `-` is standard input."""
    data = sys.stdin.buffer.read() if path == STANDARD_STREAM else Path(path).read_bytes()
    return data.decode(detect_encoding(data, path))


def detect_encoding(data: bytes, source: PathLike) -> str:
    """The name of a codec that decodes all of `data`, which came from `source`."""
    import chardet

    encoding = chardet.detect(
        data,
        max_bytes=len(data) + 1,
        include_encodings=_ENCODINGS,
        no_match_encoding=None,
        compat_names=False,
    )["encoding"]
    if encoding is None:
        raise DataError(f"{source} is not text in UTF-8, UTF-16 or a Windows code page")
    return encoding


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
