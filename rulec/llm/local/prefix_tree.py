"""Runs many token sequences through a model, computing each shared prefix once.

The sequences form a tree. Its nodes go through the model in depth-first order, a few hundred at
a time, with a mask that lets a node see only its ancestors. There is no padding.
"""

import inspect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from transformers.cache_utils import DynamicCache, DynamicLayer

Tokens = tuple[int, ...]

# Enough to keep a CPU's matrix units busy, and few enough that an interruption loses little.
_BATCH_TOKENS = 384


@dataclass
class _Tree:
    """Nodes are numbered in depth-first order."""

    tokens: list[int] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    depths: list[int] = field(default_factory=list)
    ends: dict[int, Tokens] = field(default_factory=dict)

    @classmethod
    def of(cls, sequences: Iterable[Tokens]) -> "_Tree":
        tree = cls()
        path: list[int] = []
        previous: Tokens = ()
        for sequence in sorted(set(sequences)):
            del path[shared_length(previous, sequence) :]
            for token in sequence[len(path) :]:
                tree.parents.append(path[-1] if path else -1)
                tree.depths.append(len(path))
                path.append(len(tree.tokens))
                tree.tokens.append(token)
            tree.ends[path[-1]] = previous = sequence
        return tree

    def lineage(self, node: int) -> list[int]:
        """The node and its ancestors, from the root down."""
        path = []
        while node >= 0:
            path.append(node)
            node = self.parents[node]
        return path[::-1]


def shared_length(first: Tokens, second: Tokens) -> int:
    differences = (place for place, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


def can_branch(network: Any) -> bool:
    """False for recurrent, sliding-window and ALiBi layers, which assume one straight sequence."""
    accepted = inspect.signature(network.forward).parameters
    layers = DynamicCache(config=network.config).layers
    return (
        network.is_backend_compatible()
        and {"position_ids", "logits_to_keep"} <= set(accepted)
        and all(type(layer) is DynamicLayer for layer in layers)
    )


class TreeRunner:
    def __init__(self, network: Any) -> None:
        self._network = network
        self.tokens_read = 0

    def next_tokens(self, sequences: Iterable[Tokens]) -> Iterator[dict[Tokens, torch.Tensor]]:
        """Batch by batch, the log-probability of every token after each sequence."""
        if can_branch(self._network):
            return self._together(_Tree.of(sequences))
        return map(self._alone, sorted(set(sequences)))

    def _alone(self, sequence: Tokens) -> dict[Tokens, torch.Tensor]:
        logits = self._run(input_ids=self._tensor([sequence]), use_cache=False)
        return {sequence: logits[-1].float().log_softmax(-1).cpu()}

    def _together(self, tree: _Tree) -> Iterator[dict[Tokens, torch.Tensor]]:
        cache: Any = DynamicCache(config=self._network.config)
        slots: dict[int, int] = {}
        for start in range(0, len(tree.tokens), _BATCH_TOKENS):
            batch = range(start, min(start + _BATCH_TOKENS, len(tree.tokens)))
            # In depth-first order, a batch looks back only at the ancestors of its first node.
            ancestors = tree.lineage(tree.parents[start])
            if slots:
                kept = self._tensor([slots[node] for node in ancestors])
                for layer in cache.layers:
                    layer.keys, layer.values = layer.keys[:, :, kept], layer.values[:, :, kept]
            slots = {node: slot for slot, node in enumerate([*ancestors, *batch])}
            ends = [node for node in batch if node in tree.ends]
            logits = self._run(
                input_ids=self._tensor([tree.tokens[start : batch.stop]]),
                position_ids=self._tensor([tree.depths[start : batch.stop]]),
                attention_mask=self._mask(tree, batch, slots),
                cache=cache,
                use_cache=True,
                logits_to_keep=self._tensor([node - start for node in ends]),
            )
            rows = logits.float().log_softmax(-1).cpu()
            yield {tree.ends[node]: row for node, row in zip(ends, rows, strict=True)}

    def _mask(self, tree: _Tree, batch: range, slots: dict[int, int]) -> torch.Tensor:
        dtype = self._network.dtype
        mask = torch.full((len(batch), len(slots)), torch.finfo(dtype).min, dtype=dtype)
        for row, node in enumerate(batch):
            mask[row, [slots[seen] for seen in tree.lineage(node)]] = 0
        return mask[None, None].to(self._network.device)

    def _run(self, input_ids: torch.Tensor, **inputs: Any) -> torch.Tensor:
        self.tokens_read += input_ids.numel()
        with torch.inference_mode():
            logits: torch.Tensor = self._network(input_ids=input_ids, **inputs).logits[0]
        return logits

    def _tensor(self, numbers: Any) -> torch.Tensor:
        return torch.tensor(numbers, dtype=torch.long, device=self._network.device)
