"""The contract of an encoder."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from torch import nn

from nl2sql_kit.encoders.encoding import Encoding
from nl2sql_kit.encoders.features import Batch, Features
from nl2sql_kit.encoders.memory import VectorMemory
from nl2sql_kit.tables.table import Table


class Encoder(nn.Module, ABC):
    """Owns its tokenizer and its input layout. Layers that several heads share belong here too."""

    output_size: int  # the size of the vectors in its `Encoding`; heads get it as `input_size`
    max_tokens: int = 512  # a longer input is given fewer columns
    reads_cells: bool = False
    bf16: bool = False  # set by the toolkit: whether large products should run in bf16
    memory: VectorMemory | None = None  # set by the toolkit while the encoder is frozen and the heads train
    revision: str = ""  # of its pretrained weights on the hub, for the run's record

    @abstractmethod
    def featurize(self, question: str, table: Table) -> Features:
        """Lay out one example. Every header needs at least one token."""

    def most_tokens(self, question: str, table: Table) -> int:
        """At least the length of the example's features. An override need not be exact, and so can be quicker."""
        return len(self.featurize(question, table).token_ids)

    @abstractmethod
    def forward(self, batch: Batch) -> Encoding:
        """Usually `Encoding(vectors, batch)`, with one vector per token."""

    def pretrained_parameters(self) -> Iterator[nn.Parameter]:
        """The weights that train at `encoder_learning_rate`. All others train at `head_learning_rate`."""
        return iter(())

    def depths(self) -> dict[nn.Parameter, int]:
        """For `layer_decay`: how many layers lie above each pretrained weight."""
        return {}

    def word_embeddings(self) -> nn.Embedding | None:
        """The table that `sparse_embeddings` applies to."""
        return None

    def quantize(self) -> None:
        """Switch to int8 for prediction on a CPU, if the encoder can."""

    def save(self, folder: Path) -> None:
        """Write what `restore` needs besides the options and the weights, such as a tokenizer."""

    @classmethod
    def restore(cls, folder: Path, **options: Any) -> Self:
        """Rebuild the encoder without the network. Its weights are loaded afterwards."""
        return cls(**options)
