"""Running a sentence-transformers model quickly, in full float32. Importing this loads torch."""

import re
import threading
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sentence_transformers import SentenceTransformer
from sentence_transformers.util import batch_to_device
from transformers import PreTrainedTokenizerBase
from transformers.utils.logging import set_tqdm_hook

from rulec.encoders.onednn import use_onednn
from rulec.errors import ProviderError

# Small enough on a CPU that a batch's activations stay in its caches.
_BATCH_TOKENS = {"cpu": 1024}
_ACCELERATOR_BATCH_TOKENS = 16_384
_SORTING_WINDOW = 8192
# The model reads only its first tokens; this spares the tokenizer the rest of a huge string.
_CHARACTERS_PER_TOKEN = 32
_LONGEST_INPUT_TOKENS = 32_768

# These families ask for a prefix on their model cards, but not in their configuration.
_CARD_PREFIXES = {
    r"\be5-(small|base|large)(?!-instruct)": "query: ",
    r"\bnomic-embed-text": "classification: ",
}
_PROMPT_PREFERENCE = ("classification", "clustering", "document", "passage")


class SentenceModel:
    def __init__(self, source: str, network: SentenceTransformer) -> None:
        self._network = network.eval()
        self._prefix = expected_prefix(source, network)
        self._longest = min(network.max_seq_length or _LONGEST_INPUT_TOKENS, _LONGEST_INPUT_TOKENS)
        self._batch_tokens = _BATCH_TOKENS.get(network.device.type, _ACCELERATOR_BATCH_TOKENS)
        # A tokenizer's padding setting is shared by all threads.
        self._tokenizing = threading.Lock()
        if network.device.type == "cpu":
            use_onednn(network)

    def batches(
        self, strings: Sequence[str], prefix: str | None
    ) -> Iterator[tuple[list[str], NDArray[np.float32]]]:
        prefix = self._prefix if prefix is None else prefix
        for start in range(0, len(strings), _SORTING_WINDOW):
            window = strings[start : start + _SORTING_WINDOW]
            texts = [self._readable(string) for string in window]
            for rows in _similar_lengths(self._token_counts(texts), self._batch_tokens):
                yield [window[row] for row in rows], self._run([texts[r] for r in rows], prefix)

    def _readable(self, string: str) -> str:
        # Tokenizers refuse lone surrogates.
        return string[: self._longest * _CHARACTERS_PER_TOKEN].encode(errors="replace").decode()

    def _token_counts(self, texts: list[str]) -> list[int]:
        tokenizer = getattr(self._network[0], "tokenizer", None)
        if not isinstance(tokenizer, PreTrainedTokenizerBase):
            return [1 + len(text.split()) for text in texts]
        with self._tokenizing:
            tokens = tokenizer(texts, truncation=True, max_length=self._longest)["input_ids"]
        return [len(ids) for ids in tokens]

    @torch.inference_mode()
    def _run(self, texts: list[str], prefix: str) -> NDArray[np.float32]:
        inputs: list[Any] = texts
        if self._network.modalities != ["text"]:
            # Otherwise a string that looks like a picture's address would be fetched.
            inputs = [{"text": text} for text in texts]
        with self._tokenizing:
            features = self._network.preprocess(inputs, prompt=prefix or None)
        output = self._network(batch_to_device(features, self._network.device))
        return np.asarray(output["sentence_embedding"].float().cpu())


@lru_cache(maxsize=2)
def load(source: str, version: str) -> SentenceModel:
    """The model in a folder, or at one commit of the hub, loaded once per process."""
    build = partial(
        SentenceTransformer,
        source,
        revision=None if Path(source).is_dir() else version,
        model_kwargs={"dtype": torch.float32},
    )
    # Silences the bar for loading weights, which takes a moment; downloads keep theirs.
    hook = set_tqdm_hook(lambda bar, args, options: bar(*args, **options | {"disable": True}))
    try:
        try:
            network = build(local_files_only=True)
        except (OSError, ValueError):
            network = build()
    except Exception as error:  # A damaged model fails in as many ways as it has files.
        raise ProviderError(f"cannot load the embedding model {source}: {error}") from error
    finally:
        set_tqdm_hook(hook)
    return SentenceModel(source, network)


def expected_prefix(source: str, network: SentenceTransformer) -> str:
    """The prefix under which the model makes general-purpose features."""
    if network.default_prompt_name:
        return network.prompts[network.default_prompt_name] or ""
    for pattern, prefix in _CARD_PREFIXES.items():
        if re.search(pattern, source, re.IGNORECASE):
            return prefix
    prompts = {name.lower(): prompt for name, prompt in network.prompts.items() if prompt}
    return next((prompts[name] for name in _PROMPT_PREFERENCE if name in prompts), "")


def _similar_lengths(token_counts: list[int], budget: int) -> Iterator[list[int]]:
    """Batches of row numbers, sorted by token count so that almost nothing is padding."""
    batch: list[int] = []
    for row in sorted(range(len(token_counts)), key=token_counts.__getitem__):
        if batch and (len(batch) + 1) * token_counts[row] > budget:
            yield batch
            batch = []
        batch.append(row)
    if batch:
        yield batch
