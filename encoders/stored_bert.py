"""A run's BERT and tokenizer without `transformers`, whose import takes longer than all the rest of one `ask`.

Its layers only hold weights, for ONNX Runtime to run.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple

import torch
from tokenizers import Tokenizer
from tokenizers.models import WordPiece
from torch import Tensor, nn

from nl2sql_kit.encoders.bert_layers import has_bert_layers
from nl2sql_kit.system.files import read_json

_is_enough = ContextVar("stored_bert_is_enough", default=False)


@contextmanager
def stored_bert_is_enough(is_enough: bool) -> Iterator[None]:
    """An encoder that is restored in this block is about to be quantized, and has no other use for its BERT."""
    token = _is_enough.set(is_enough)
    try:
        yield
    finally:
        _is_enough.reset(token)


class StoredTokenizer(NamedTuple):
    backend_tokenizer: Tokenizer
    cls_token_id: int
    sep_token_id: int
    unk_token_id: int


class StoredBert(nn.Module):
    """Its weights have the library's names, and no values until they are loaded."""

    def __init__(self, config: Any) -> None:
        super().__init__()
        self.config, self.embeddings = config, _Embeddings(config)
        self.encoder = nn.ModuleDict({"layer": nn.ModuleList(_layer(config) for _ in range(config.num_hidden_layers))})

    def get_input_embeddings(self) -> nn.Embedding:
        return self.embeddings.word_embeddings


def load_stored_bert(name: str) -> tuple[StoredBert, StoredTokenizer] | None:
    """Nothing if the library is needed: for another use, for another kind of model, or to say what is damaged."""
    if not _is_enough.get():
        return None
    try:
        config = SimpleNamespace(**read_json(Path(name, "config.json")))
        backend = Tokenizer.from_file(str(Path(name, "tokenizer.json")))
        special = read_json(Path(name, "tokenizer_config.json"))
        ids: list[Any] = [backend.token_to_id(special[f"{role}_token"]) for role in ("cls", "sep", "unk")]
        if has_bert_layers(config) and isinstance(backend.model, WordPiece) and None not in ids:
            return StoredBert(config), StoredTokenizer(backend, *ids)
    except Exception:  # the tokenizers raise bare ones
        pass
    return None


class _Embeddings(nn.Module):
    def __init__(self, config: Any) -> None:
        super().__init__()
        self.word_embeddings, self.position_embeddings, self.token_type_embeddings = (
            nn.Embedding.from_pretrained(torch.empty(rows, config.hidden_size))
            for rows in (config.vocab_size, config.max_position_embeddings, config.type_vocab_size)
        )
        self.LayerNorm = nn.LayerNorm(config.hidden_size, config.layer_norm_eps)

    def forward(self, inputs_embeds: Tensor, token_type_ids: Tensor | None = None) -> Tensor:
        """[batch, tokens, size], like the words' embeddings."""
        segments = self.token_type_embeddings.weight[0 if token_type_ids is None else token_type_ids]
        return self.LayerNorm(inputs_embeds + segments + self.position_embeddings.weight[: inputs_embeds.shape[1]])


def _layer(config: Any) -> nn.Module:
    size, expanded = config.hidden_size, config.intermediate_size

    def block(inputs: int) -> nn.Module:
        return nn.ModuleDict({"dense": _weights(size, inputs), "LayerNorm": _weights(size)})

    projections = nn.ModuleDict({name: _weights(size, size) for name in ("query", "key", "value")})
    return nn.ModuleDict(
        {
            "attention": nn.ModuleDict({"self": projections, "output": block(size)}),
            "intermediate": nn.ModuleDict({"dense": _weights(expanded, size)}),
            "output": block(expanded),
        }
    )


def _weights(outputs: int, *inputs: int) -> nn.Module:
    return nn.ParameterDict({"weight": torch.empty(outputs, *inputs), "bias": torch.empty(outputs)})
