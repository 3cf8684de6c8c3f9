"""BERT's layers in int8, for prediction on a CPU.

Activation scales are fixed beforehand from sample inputs, never taken from the batch, so that a prediction does not
depend on its batch-mates. Part of each input channel's range is moved into the weights, as in SmoothQuant
(Xiao and others, 2023), because a few of BERT's channels are far larger than the rest.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from nl2sql_kit.encoders.bert_layers import attend, is_plain_bert, joined_projection, padding_bias

_HEADROOM = 1.1  # real inputs reach a little further than the samples
_ZERO = 128
_GELU_FLOOR = -0.17
_ROW_BLOCK = 16  # kernels are compiled per shape


class _Linear:
    def __init__(self, weight: Tensor, bias: Tensor, scale: float, zero: int) -> None:
        self._weight_scales = weight.abs().amax(1).clamp(min=1e-8) / 127
        rounded = (weight / self._weight_scales[:, None]).round().to(torch.int8)
        self._weight = torch.ops.onednn.qlinear_prepack(rounded, None)
        self._weight_zeros, self._bias = torch.zeros(len(weight), dtype=torch.long), bias.float()
        self.scale, self.zero = scale, zero

    def __call__(self, codes: Tensor, dtype: torch.dtype, gelu_into: "_Linear | None" = None) -> Tensor:
        """The product in `dtype`, or its GELU as the next layer's codes."""
        output: tuple[object, ...] = (
            (gelu_into.scale, gelu_into.zero, None, "gelu", [], "none")
            if gelu_into
            else (1.0, 0, dtype, "none", [], "")
        )
        result: Tensor = torch.ops.onednn.qlinear_pointwise(
            codes, self.scale, self.zero, self._weight, self._weight_scales, self._weight_zeros, self._bias, *output
        )
        return result


class _SmoothedLinear(_Linear):
    def __init__(self, weight: Tensor, bias: Tensor, samples: Tensor) -> None:
        reach = samples.abs().amax(0).clamp(min=1e-4)  # [input size]
        smoothing = (reach / weight.abs().amax(0).clamp(min=1e-4)).sqrt()
        scale = float(_HEADROOM * (reach / smoothing).max() / 127)
        super().__init__(weight * smoothing, bias, scale, _ZERO)
        self._factors, self._offset = 1 / (smoothing * scale), torch.tensor(_ZERO + 0.5)

    def codes(self, values: Tensor) -> Tensor:
        return torch.addcmul(self._offset, values, self._factors).clamp_(0, 255).to(torch.uint8)


class _Layer:
    def __init__(self, layer: Any, hidden: Tensor, token_mask: Tensor) -> None:
        """`hidden` is this layer's input on the samples, and `self.sample_output` becomes the next layer's."""
        attention, self._source = layer.attention.self, layer
        bias = padding_bias(token_mask, attention.num_attention_heads, hidden.dtype)
        attended = attend(functional.linear(hidden, *joined_projection(attention)), bias, attention)
        middle = layer.attention.output(attended, hidden)
        expanded = layer.intermediate(middle)
        self.sample_output: Tensor = layer.output(expanded, middle)

        def weights(block: Any) -> tuple[Tensor, Tensor]:
            return block.dense.weight, block.dense.bias

        self._project = _SmoothedLinear(*joined_projection(attention), hidden[token_mask])
        self._merge = _SmoothedLinear(*weights(layer.attention.output), attended[token_mask])
        self._expand = _SmoothedLinear(*weights(layer.intermediate), middle[token_mask])
        scale = float(expanded[token_mask].max() - _GELU_FLOOR) / 254
        self._contract = _Linear(*weights(layer.output), scale, round(-_GELU_FLOOR / scale + 0.5))

    def __call__(self, hidden: Tensor, padded: Tensor, unpadded: Tensor, bias: Tensor) -> Tensor:
        """[rows, size], where the rows are the batch's tokens without padding."""
        layer = self._source
        projected = self._project(self._project.codes(hidden), bias.dtype).index_select(0, padded.flatten())
        attended = attend(projected.unflatten(0, padded.shape), bias, layer.attention.self)
        attended = attended.flatten(0, 1).index_select(0, unpadded).float()
        hidden = layer.attention.output.LayerNorm(self._merge(self._merge.codes(attended), torch.float32).add_(hidden))
        expanded = self._expand(self._expand.codes(hidden), torch.uint8, gelu_into=self._contract)
        output: Tensor = layer.output.LayerNorm(self._contract(expanded, torch.float32).add_(hidden))
        return output


class Int8Layers:
    def __init__(self, model: Any, samples: Tensor, token_mask: Tensor) -> None:
        self._layers, self._heads = [], model.config.num_attention_heads
        self._source_state = _state_of(model)
        for source in model.encoder.layer:
            self._layers.append(layer := _Layer(source, samples, token_mask))
            samples = vars(layer).pop("sample_output")

    def stands_for(self, model: Any) -> bool:
        """False once a module or a weight of the model has been changed."""
        return is_plain_bert(model) and _state_of(model) == self._source_state

    def __call__(self, embedded: Tensor, token_mask: Tensor, last: int, dtype: torch.dtype) -> list[Tensor]:
        """The `last` layers' outputs, each [batch, tokens, size]."""
        real = token_mask.flatten()
        padded = (real.cumsum(0) - 1).view(token_mask.shape)  # for each position, its row
        unpadded = real.nonzero()[:, 0]  # for each row, its position
        block = _ROW_BLOCK if len(unpadded) < 256 else 8 * _ROW_BLOCK
        unpadded = functional.pad(unpadded, (0, -len(unpadded) % block))
        outputs = [embedded.flatten(0, 1).index_select(0, unpadded)]
        bias = padding_bias(token_mask, self._heads, dtype)
        for layer in self._layers:
            outputs.append(layer(outputs[-1], padded, unpadded, bias))
        return [output.index_select(0, padded.flatten()).view(embedded.shape) for output in outputs[-last:]]


def _state_of(model: Any) -> list[tuple[int, int]]:
    return [(weight.data_ptr(), weight._version) for weight in model.encoder.parameters()]
