"""A chat model from the hub or a folder, loaded only while it has questions to answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from rulec.errors import ProviderError
from rulec.llm.local.checkpoint import locate, version
from rulec.llm.local.oracle import Batch, Question

if TYPE_CHECKING:
    from rulec.llm.local.chat_model import ChatModel


@dataclass(frozen=True)
class ModelOracle:
    model: str

    def identity(self) -> str:
        return version(locate(self.model))

    def answer(self, questions: Sequence[Question]) -> Iterator[Batch]:
        # Loading only maps the files, so there is little to gain from holding on to gigabytes.
        return self._load(locate(self.model)).answer(questions)

    def _load(self, folder: Path) -> "ChatModel":
        from safetensors import SafetensorError
        from transformers import AutoTokenizer

        from rulec.llm.local.chat_model import ChatModel
        from rulec.llm.local.network import load_network

        try:
            tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            return ChatModel(tokenizer, load_network(folder))
        except (OSError, ValueError, RuntimeError, ImportError, SafetensorError) as error:
            raise ProviderError(f"cannot load {self.model!r} as a chat model: {error}") from error
