"""BERT's layers in int8, run by ONNX Runtime, for prediction on a CPU."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nl2sql_kit.encoders.bert_layers import is_plain_bert
from nl2sql_kit.encoders.onnx_graph import INPUT, graph, layer_weights
from nl2sql_kit.encoders.stored_bert import StoredBert
from nl2sql_kit.system.hardware import int8_sums_saturate


class OnnxLayers:
    def __init__(self, model: Any, outputs: int) -> None:
        config, largest_code = model.config, 63 if int8_sums_saturate() else 127
        self._weights: dict[str, Tensor] = {}
        for number, layer in enumerate(model.encoder.layer):
            self._weights |= layer_weights(layer.state_dict(), number, largest_code)
        self._graph = graph(
            self._weights,
            layers=config.num_hidden_layers,
            outputs=outputs,
            heads=config.num_attention_heads,
            epsilon=config.layer_norm_eps,
        )
        self._outputs, self._source_state = outputs, _state_of(model)
        self._sessions: dict[int, Any] = {}  # by their number of threads

    def stands_for(self, model: Any) -> bool:
        """False once a module or a weight of the model has been changed."""
        return isinstance(model, StoredBert) or (is_plain_bert(model) and _state_of(model) == self._source_state)

    def __call__(self, embedded: Tensor, token_mask: Tensor) -> list[Tensor]:
        """The last layers' outputs, each [batch, tokens, size] like the embeddings."""
        inputs, lengths, threads = embedded.detach().numpy(), token_mask.sum(1).tolist(), torch.get_num_threads()
        results = np.zeros((self._outputs, *inputs.shape), np.float32)
        # Cores gain more from an example each than from sharing every product.
        workers = threads if len(lengths) >= threads else 1
        session = self._session(threads // workers)

        def run(row: int) -> None:
            example = np.s_[row : row + 1, : lengths[row]]
            results[:, *example] = session.run(None, {INPUT: inputs[example]})

        with ThreadPoolExecutor(workers) as pool:
            list((pool.map if workers > 1 else map)(run, range(len(lengths))))
        return list(torch.from_numpy(results))

    def _session(self, threads: int) -> Any:
        if threads not in self._sessions:
            self._sessions[threads] = _new_session(self._graph, self._weights, threads)
        return self._sessions[threads]


def _new_session(graph: bytes, weights: dict[str, Tensor], threads: int) -> Any:
    # Unless this is set before the import, ONNX Runtime stores an identifier and reports its use to Microsoft.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Its own rewriting would fuse each sum with its normalisation, into a slower operator.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.force_spinning_stop", "1")  # the heads need the cores next
    values = [onnxruntime.OrtValue.ortvalue_from_numpy(weight.numpy()) for weight in weights.values()]
    options.add_external_initializers(list(weights), values)
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def _state_of(model: Any) -> list[tuple[int, int]]:
    return [(weight.data_ptr(), weight._version) for weight in model.encoder.parameters()]
