"""Finding a model's files, and telling its versions apart without loading it."""

import json
from pathlib import Path

from rulec.errors import ProviderError
from rulec.progress import announce

# Weights in any other format are pickles, and code is never fetched.
_WANTED = ["*.safetensors", "*.json", "*.jinja", "*.model", "merges.txt", "vocab.txt"]
_UNWANTED = ["*/*", "consolidated*"]


def locate(model: str) -> Path:
    """The folder of a model, which is downloaded if it is a hub name not yet on this machine."""
    folder = Path(model).expanduser()
    if not folder.is_dir():
        folder = _cached_snapshot(model) or _download(model)
    if not _is_complete(folder):
        raise ProviderError(
            f"{folder} does not hold a whole model: it needs config.json, a tokenizer and "
            "weights in .safetensors files"
        )
    return folder.resolve()


def version(folder: Path) -> str:
    """Changes whenever a file does. The hub's files are links to blobs named by their content."""
    files = sorted(path.resolve() for path in folder.iterdir() if path.is_file())
    return json.dumps([(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files])


def _cached_snapshot(model: str) -> Path | None:
    from huggingface_hub import snapshot_download

    try:
        path = snapshot_download(
            model, allow_patterns=_WANTED, ignore_patterns=_UNWANTED, local_files_only=True
        )
    except (OSError, ValueError):
        return None
    return Path(path) if _is_complete(Path(path)) else None


def _download(model: str) -> Path:
    from httpx2 import HTTPError
    from huggingface_hub import constants, snapshot_download

    try:
        files = snapshot_download(
            model, allow_patterns=_WANTED, ignore_patterns=_UNWANTED, dry_run=True
        )
        if not any(file.filename.endswith(".safetensors") for file in files):
            raise ProviderError(f"the model {model!r} has no weights in .safetensors files")
        size = sum(file.file_size or 0 for file in files if file.will_download)
        announce(
            f"Downloading the language model {model} ({size / 1e9:.2f} GB) to "
            f"{constants.HF_HUB_CACHE}. This happens once, and no data of yours is sent."
        )
        return Path(snapshot_download(model, allow_patterns=_WANTED, ignore_patterns=_UNWANTED))
    except (OSError, ValueError, HTTPError) as error:
        raise ProviderError(
            f"the model {model!r} is not a folder, and cannot be fetched from the model hub: "
            f"{error.__cause__ or error}\n"
            "Check the name and the connection, or name a copy as local:FOLDER."
        ) from error


def _is_complete(folder: Path) -> bool:
    """An interrupted download leaves a folder that lacks some files."""
    needed = {"config.json", "tokenizer_config.json"}
    index = folder / "model.safetensors.index.json"
    try:
        needed.update(json.loads(index.read_bytes())["weight_map"].values())
    except (OSError, ValueError, KeyError):
        needed.add("model.safetensors")
    return all((folder / name).is_file() for name in needed)
