"""Finding a sentence-transformers model, and telling its versions apart without loading it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rulec.errors import ProviderError
from rulec.progress import announce


@dataclass(frozen=True)
class LocalEmbedder:
    model: str
    """A hub name or a folder."""
    prefix: str | None = None
    """Put before every string. None stands for the one that the model expects."""

    def identity(self) -> str:
        return json.dumps(["local", *self._locate(), self.prefix])

    def batches(self, strings: Sequence[str]) -> Iterator[tuple[list[str], NDArray[np.float32]]]:
        from rulec.encoders.sentence_model import load

        return load(*self._locate()).batches(strings, self.prefix)

    def _locate(self) -> tuple[str, str]:
        """The model's full name or path, and its version."""
        folder = Path(self.model).expanduser()
        if self.model and folder.is_dir():
            return str(folder.resolve()), _folder_version(folder)
        name = self.model if "/" in self.model else f"sentence-transformers/{self.model}"
        try:
            return name, _hub_revision(name)
        except (OSError, ValueError) as error:
            raise ProviderError(
                f"the embedding model {self.model!r} is not a folder, "
                f"and cannot be fetched from the model hub: {error}"
            ) from error


def _folder_version(folder: Path) -> str:
    files = sorted(path for path in folder.glob("**/*") if path.is_file())
    return json.dumps([(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files])


def _hub_revision(name: str) -> str:
    """The commit already on this machine if there is one, so that the hub is asked only once."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    for file in ("modules.json", "config.json"):
        if isinstance(cached := try_to_load_from_cache(name, file), str):
            return Path(cached).parent.name
    announce(f"Downloading the embedding model {name}; this happens once.")
    try:
        path = hf_hub_download(name, "modules.json")
    except RemoteEntryNotFoundError:
        # A plain transformer, to which sentence-transformers adds mean pooling.
        path = hf_hub_download(name, "config.json")
    return Path(path).parent.name
