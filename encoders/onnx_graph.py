"""BERT's layers as an ONNX graph with int8 products, for one example without padding.

Each product takes its scale from its input. With one example to a run, that cannot depend on any batch-mate.
"""

import zlib
from contextlib import suppress

import torch
from torch import Tensor

from nl2sql_kit.encoders.rounding import rounded
from nl2sql_kit.system.files import atomic, cache_folder, digest

INPUT = "hidden0"

# `product` is DynamicQuantizeMatMul. GELU's output is the one place where a few tokens are far larger than the rest,
# so there each token is first divided by its own largest value.
_LAYER = """
    projected{n} = {product}(hidden{n}, project{n}_codes, project{n}_scales, "", project{n}_bias)
    query{n}, key{n}, value{n} = Split <axis = -1, num_outputs = 3> (projected{n})
    attended{n} = com.microsoft.MultiHeadAttention <num_heads = {heads}> (query{n}, key{n}, value{n})
    merged{n} = {product}(attended{n}, merge{n}_codes, merge{n}_scales, "", merge{n}_bias)
    first_sum{n} = Add(merged{n}, hidden{n})
    middle{n} = LayerNormalization <epsilon = {epsilon:e}> (first_sum{n}, first_norm{n}_weight, first_norm{n}_bias)
    expanded{n} = {product}(middle{n}, expand{n}_codes, expand{n}_scales, "", expand{n}_bias)
    activated{n} = com.microsoft.Gelu(expanded{n})
    largest{n} = ReduceMax(activated{n}, last_axis)
    reach{n} = Max(largest{n}, gelu_depth)
    levelled{n} = Div(activated{n}, reach{n})
    contracted{n} = {product}(levelled{n}, contract{n}_codes, contract{n}_scales)
    restored{n} = Mul(contracted{n}, reach{n})
    shifted{n} = Add(restored{n}, contract{n}_bias)
    second_sum{n} = Add(shifted{n}, middle{n})
    hidden{next} = LayerNormalization <epsilon = {epsilon:e}> (second_sum{n}, last_norm{n}_weight, last_norm{n}_bias)
"""
_GRAPH = """
<ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>
bert (float[1, tokens, size] {input}) => ({outputs})
<int64[1] last_axis = {{-1}}, float gelu_depth = {{0.17}}, {weights}>
{{ {layers} }}
"""
_PRODUCTS = {
    "project": ("attention.self.query", "attention.self.key", "attention.self.value"),
    "merge": ("attention.output.dense",),
    "expand": ("intermediate.dense",),
    "contract": ("output.dense",),
}
_NORMS = {"first_norm": "attention.output.LayerNorm", "last_norm": "output.LayerNorm"}


def layer_weights(layer: dict[str, Tensor], number: int, largest_code: int) -> dict[str, Tensor]:
    """A BERT layer's weights under the graph's names. Each matrix is whole numbers, with a scale for each output."""
    weights: dict[str, Tensor] = {}
    for name, parts in _PRODUCTS.items():
        matrix, bias = (torch.cat([layer[f"{part}.{kind}"] for part in parts]) for kind in ("weight", "bias"))
        codes, scales = rounded(matrix, largest_code)
        codes, scales = codes.T.contiguous(), scales[:, 0]  # [inputs, outputs] and [outputs]
        weights |= {f"{name}{number}_codes": codes, f"{name}{number}_scales": scales, f"{name}{number}_bias": bias}
    for name, part in _NORMS.items():
        weights |= {f"{name}{number}_{kind}": layer[f"{part}.{kind}"].clone() for kind in ("weight", "bias")}
    return weights


def graph(weights: dict[str, Tensor], *, layers: int, outputs: int, heads: int, epsilon: float) -> bytes:
    """It returns the last `outputs` layers. It holds the weights' shapes alone: a session is given their values."""
    product = "com.microsoft.DynamicQuantizeMatMul"
    text = _GRAPH.format(
        input=INPUT,
        outputs=", ".join(f"float[1, tokens, size] hidden{n + 1}" for n in range(layers - outputs, layers)),
        weights=", ".join(
            f'{"int8" if weight.dtype == torch.int8 else "float"}{list(weight.shape)} {name} = ["location": "memory"]'
            for name, weight in weights.items()
        ),
        layers="".join(
            _LAYER.format(n=n, next=n + 1, product=product, heads=heads, epsilon=epsilon) for n in range(layers)
        ),
    )
    return _parsed(text)


def _parsed(text: str) -> bytes:
    """Kept on disk, because importing the parser takes longer than all the rest of loading a run."""
    folder = cache_folder() / "graphs" / digest(text)[:32]
    with suppress(OSError):
        for path in folder.glob("*.onnx"):
            if path.name == _file_name(content := path.read_bytes()):
                return content

    from onnx.parser import parse_model

    content = parse_model(text).SerializeToString()
    with suppress(OSError), atomic(folder / _file_name(content)) as scratch:  # a full disk only costs time
        scratch.write_bytes(content)
    return content


def _file_name(content: bytes) -> str:
    """A checksum, so that a damaged file is passed over."""
    return f"{zlib.crc32(content):08x}.onnx"
