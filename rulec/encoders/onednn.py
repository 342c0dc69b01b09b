"""Float32 linear layers through oneDNN, the kernels that `torch.compile` would choose.

Eager torch sends them to MKL, which leaves AVX-512 unused on AMD processors and repacks the
weights for every batch. The arithmetic is the same, up to the order of additions.
"""

import torch
from torch import Tensor, nn
from transformers.activations import GELUActivation
from transformers.models.bert.modeling_bert import BertIntermediate


class _PackedLinear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        # Some models read these from outside the layer.
        self.weight, self.bias = layer.weight, layer.bias
        self.in_features, self.out_features = layer.in_features, layer.out_features
        self.activation = "none"
        self._packed = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach())

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs, self._packed, self.bias, self.activation, [], "none"
        )
        return outputs


def use_onednn(network: nn.Module) -> None:
    """Swaps the network's linear layers in place, for inference only, where oneDNN has kernels."""
    if not (
        torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
        and hasattr(torch.ops.mkldnn, "_linear_pointwise")
        and hasattr(torch.ops.mkldnn, "_reorder_linear_weight")
    ):
        return
    for parent in list(network.modules()):
        for name, child in list(parent.named_children()):
            if type(child) is nn.Linear and child.weight.dtype == torch.float32:
                setattr(parent, name, _PackedLinear(child))
        if isinstance(parent, BertIntermediate):
            _fuse_gelu(parent)


def _fuse_gelu(block: nn.Module) -> None:
    if isinstance(block.dense, _PackedLinear) and type(block.intermediate_act_fn) is GELUActivation:
        block.dense.activation = "gelu"
        block.intermediate_act_fn = nn.Identity()
