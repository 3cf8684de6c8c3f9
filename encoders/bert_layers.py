"""BERT's layers over a Hugging Face model's own weights, arranged for a CPU.

Queries, keys and values come from one product, and attention is two plain batched products: PyTorch's fused
attention has a slow backward pass in bf16 on CPUs.
"""

from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from nl2sql_kit.encoders.stock import is_stock


def has_bert_layers(config: Any) -> bool:
    return bool(config.model_type == "bert" and config.hidden_act == "gelu" and not config.is_decoder)


def is_plain_bert(model: Any) -> bool:
    """Whether these layers compute what the model's own would. An adapter or a hook on any of them rules that out."""
    if not has_bert_layers(model.config):
        return False
    return all(is_stock(module, _bert_classes()) for module in (model, *model.encoder.modules()))


@cache
def _bert_classes() -> frozenset[type]:
    from transformers.activations import GELUActivation
    from transformers.models.bert import modeling_bert  # slow to import

    names = "Model Encoder Layer Attention SelfAttention SelfOutput Intermediate Output".split()
    own = [getattr(modeling_bert, f"Bert{name}") for name in names]
    return frozenset([*own, GELUActivation, nn.ModuleList, nn.Linear, nn.LayerNorm, nn.Dropout])


def run_layers(model: Any, embedded: Tensor, token_mask: Tensor) -> list[Tensor]:
    """Each layer's output, [batch, tokens, size], for embeddings of the same shape."""
    hidden, outputs = embedded, []
    bias = _padding_bias(token_mask, model.config.num_attention_heads, hidden.dtype)
    for layer in model.encoder.layer:
        attention = layer.attention.self
        projected = functional.linear(hidden, *_joined_projection(attention))  # [batch, tokens, 3 * size]
        hidden = layer.attention.output(_attend(projected, bias, attention), hidden)
        hidden = layer.output(layer.intermediate(hidden), hidden)
        outputs.append(hidden)
    return outputs


def _joined_projection(attention: Any) -> tuple[Tensor, Tensor]:
    parts = (attention.query, attention.key, attention.value)
    return torch.cat([part.weight for part in parts]), torch.cat([part.bias for part in parts])


def _padding_bias(token_mask: Tensor, heads: int, dtype: torch.dtype) -> Tensor:
    """[batch * heads, 1, tokens]"""
    return torch.where(token_mask, 0.0, -1e9).to(dtype).repeat_interleave(heads, dim=0)[:, None]


def _attend(projected: Tensor, bias: Tensor, attention: Any) -> Tensor:
    """[batch, tokens, size], from queries, keys and values side by side."""
    size, tokens, _ = projected.shape
    heads, head_size = attention.num_attention_heads, attention.attention_head_size
    split = projected.view(size, tokens, 3, heads, head_size).permute(2, 0, 3, 1, 4)
    query, key, value = split.reshape(3, size * heads, tokens, head_size)
    scores = torch.baddbmm(bias, query, key.mT, alpha=head_size**-0.5)  # [batch * heads, tokens, tokens]
    mixed = attention.dropout(scores.softmax(-1)) @ value
    return mixed.view(size, heads, tokens, head_size).transpose(1, 2).flatten(2)
