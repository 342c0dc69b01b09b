"""Loading a model's weights in the form that runs fastest on this machine."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModelForCausalLM

from rulec.progress import announce

_ROWS_WIDENED_AT_ONCE = 2048
# Activations and the cache of one batch, beside the weights.
_SPARE_GPU_BYTES = 1 << 30


def load_network(folder: Path) -> Any:
    """Sixteen bits a weight on any device, so that memory is about the size of the download."""
    network: Any = AutoModelForCausalLM.from_pretrained(
        folder, dtype=torch.bfloat16, use_safetensors=True, trust_remote_code=False
    ).eval()
    device = _device_with_room(network.get_memory_footprint())
    network = network.to(device)
    if not _multiplies_bfloat16(device):
        compute_in_float32(network)
    return network


def compute_in_float32(network: nn.Module) -> None:
    """For hardware that only emulates bfloat16, which is several times slower than float32."""
    for module in network.modules():
        if type(module) is nn.Linear:
            module.__class__ = _WideningLinear


class _WideningLinear(nn.Linear):
    """Widens a slice of the weights at a time: a float32 copy of them all would double memory."""

    def forward(self, input: Tensor) -> Tensor:
        wide = input.float()
        slices = self.weight.split(_ROWS_WIDENED_AT_ONCE)
        output = torch.cat([nn.functional.linear(wide, rows.float()) for rows in slices], dim=-1)
        return (output if self.bias is None else output + self.bias).to(input.dtype)


def _device_with_room(size: int) -> torch.device:
    if torch.cuda.is_available():
        free, _ = torch.cuda.mem_get_info()
    elif torch.backends.mps.is_available() and torch.backends.mps.is_macos_or_newer(14, 0):
        free = torch.mps.recommended_max_memory()
    else:
        return torch.device("cpu")
    if free < size + _SPARE_GPU_BYTES:
        announce(f"The GPU has {free / 1e9:.1f} GB free, too little for the model; using the CPU.")
        return torch.device("cpu")
    return torch.device("cuda" if torch.cuda.is_available() else "mps")


def _multiplies_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    if device.type == "mps":
        return True
    capabilities = torch.cpu.get_capabilities()
    has_instructions = any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))
    return has_instructions and bool(torch.backends.mkldnn.is_available())
