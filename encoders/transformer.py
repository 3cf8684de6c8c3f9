"""SQLova's encoder: the question and the headers in one sequence, through any BERT-like model."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from nl2sql_kit import registry
from nl2sql_kit.encoders.base import Encoder
from nl2sql_kit.encoders.bert_layers import is_plain_bert, run_layers
from nl2sql_kit.encoders.encoding import Encoding
from nl2sql_kit.encoders.features import Batch, Features
from nl2sql_kit.encoders.onnx_layers import OnnxLayers
from nl2sql_kit.encoders.pieces import Pieces, Splitter, WordSplitter, splitter_for
from nl2sql_kit.encoders.pretrained import load_pretrained, revision_of
from nl2sql_kit.encoders.stored_bert import StoredBert, load_stored_bert
from nl2sql_kit.errors import UserError
from nl2sql_kit.system.files import check_format, read_json, write_json
from nl2sql_kit.tables.table import Table

Dropout = Annotated[float, Field(ge=0, lt=1)]

_PIECES_FILE = "pieces.json"  # saved weights must always get the pieces that they were trained on
_PIECES_OF_0_1_0: dict[str, Any] = {"format": 1, "word_by_word": True}


@registry.encoder.register("transformer")
class TransformerEncoder(Encoder):
    """`[CLS] question [SEP] header [SEP] ... header [SEP]`. It reads no cells."""

    _most_cell_pieces: ClassVar[int] = 0  # after each header

    def __init__(
        self,
        *,
        model: str = "google-bert/bert-base-uncased",
        layers: PositiveInt = 2,
        freeze: bool = False,
        dropout: Dropout | None = None,
        pretrained: bool = True,
    ) -> None:
        super().__init__()
        loaded: tuple[Any, Any] | None = load_stored_bert(model)
        self.transformer, self.tokenizer = loaded or load_pretrained(model, with_weights=pretrained, dropout=dropout)
        self.revision, config = revision_of(model), self.transformer.config
        if layers > config.num_hidden_layers:
            raise UserError(f'encoder.layers is {layers}, but "{model}" has {config.num_hidden_layers}. Lower it.')
        self.transformer.requires_grad_(not freeze)
        self.layers, self.output_size = layers, layers * config.hidden_size
        self.max_tokens = min(config.max_position_embeddings - 2, 512)  # RoBERTa reserves two positions
        self.splitter: Splitter = splitter_for(self.tokenizer)
        self._int8: OnnxLayers | None = None
        self._start, self._separator = self.tokenizer.cls_token_id, self.tokenizer.sep_token_id

    def featurize(self, question: str, table: Table) -> Features:
        return self.lay_out(self.splitter.split(question), [self.splitter.ids(name) for name in table.header])

    def most_tokens(self, question: str, table: Table) -> int:
        if not registry.is_ours(type(self)):  # a plugin may lay out more
            return super().most_tokens(question, table)
        headers = sum(len(self.splitter.ids(name)) + self._most_cell_pieces + 1 for name in table.header)
        return len(self.splitter.split(question).ids) + 2 + headers

    def lay_out(self, question: Pieces, headers: Sequence[Sequence[int]]) -> Features:
        token_ids, spans = [self._start, *question.ids, self._separator], []
        segments = [0] * len(token_ids)
        for header in headers:
            spans.append((len(token_ids), len(token_ids) + len(header)))
            token_ids += [*header, self._separator]
            segments += [1] * len(header) + [0]
        segments[-1] = 1  # as in SQLova, only the final separator belongs to the headers' segment
        return Features(token_ids, 1, question.offsets, question.word_ids, spans, tags=[segments])

    def forward(self, batch: Batch) -> Encoding:
        inputs = self._inputs(batch)
        if self.memory:
            return Encoding(self.memory.recall(self._vectors, inputs, batch.token_mask), batch)
        return Encoding(self._vectors(inputs, batch.token_mask), batch)

    def embed_words(self, batch: Batch) -> Tensor:
        """[batch, tokens, embedding size], before positions and segments are added."""
        words: Tensor = self.word_embeddings()(batch.token_ids)
        return words

    def _inputs(self, batch: Batch) -> dict[str, Tensor]:
        has_segments = getattr(self.transformer.config, "type_vocab_size", 1) > 1
        return {"inputs_embeds": self.embed_words(batch)} | (
            {"token_type_ids": batch.tags[:, 0]} if has_segments else {}
        )

    def _vectors(self, inputs: dict[str, Tensor], token_mask: Tensor) -> Tensor:
        """[batch, tokens, output size]"""
        return torch.cat(self._layer_outputs(inputs, token_mask)[::-1][: self.layers], dim=-1)

    def _layer_outputs(self, inputs: dict[str, Tensor], token_mask: Tensor) -> list[Tensor]:
        device = token_mask.device.type
        dtype = torch.bfloat16 if self.bf16 else torch.float32
        if self._int8 and not self.training and self._int8.stands_for(self.transformer):
            return self._int8(self.transformer.embeddings(**inputs), token_mask)
        # Only these layers gain from bf16. A CPU compiles a kernel per shape, and the heads' shapes keep changing.
        with torch.autocast(device, torch.bfloat16, enabled=self.bf16):
            if device == "cpu" and is_plain_bert(self.transformer):
                return run_layers(self.transformer, self.transformer.embeddings(**inputs).to(dtype), token_mask)
            result = self.transformer(**inputs, attention_mask=token_mask, output_hidden_states=True)
            return [*result.hidden_states[:-1], result.last_hidden_state]

    def quantize(self) -> None:
        if isinstance(self.transformer, StoredBert) or is_plain_bert(self.transformer):
            self._int8 = OnnxLayers(self.transformer, self.layers)

    def pretrained_parameters(self) -> Iterator[nn.Parameter]:
        return iter(self.transformer.parameters())

    def depths(self) -> dict[nn.Parameter, int]:
        count = self.transformer.config.num_hidden_layers
        depths = dict.fromkeys(self.transformer.embeddings.parameters(), count)
        for stack in self.transformer.modules():
            if isinstance(stack, nn.ModuleList) and len(stack) == count:
                depths |= {each: count - 1 - index for index, layer in enumerate(stack) for each in layer.parameters()}
        return depths

    def word_embeddings(self) -> nn.Embedding:
        embeddings: nn.Embedding = self.transformer.get_input_embeddings()
        return embeddings

    def save(self, folder: Path) -> None:
        self.tokenizer.save_pretrained(folder)
        self.transformer.config.save_pretrained(folder)
        write_json(folder / _PIECES_FILE, {"format": 1, "word_by_word": isinstance(self.splitter, WordSplitter)})

    @classmethod
    def restore(cls, folder: Path, **options: Any) -> Self:
        if not (folder / "tokenizer.json").is_file():  # transformers would make up an empty one
            raise UserError(f"{folder / 'tokenizer.json'} is missing. Copy the run folder again.")
        options.update(model=str(folder), pretrained=False)
        encoder = cls(**options)
        pieces = read_json(folder / _PIECES_FILE) if (folder / _PIECES_FILE).exists() else _PIECES_OF_0_1_0
        check_format(pieces["format"], 1, folder / _PIECES_FILE)
        if pieces["word_by_word"] and not isinstance(encoder.splitter, WordSplitter):
            encoder.splitter = WordSplitter(encoder.tokenizer)
        return encoder
