"""Turn a question about a table into SQL."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nl2sql_kit import registry
from nl2sql_kit.data.example import Example
from nl2sql_kit.errors import QueryError, UserError
from nl2sql_kit.slots import Slot
from nl2sql_kit.sql.engine import Engine
from nl2sql_kit.sql.query import Aggregate, Condition, Operator, Query
from nl2sql_kit.tables.table import Table

if TYPE_CHECKING:
    from nl2sql_kit.asking.answer import Answer
    from nl2sql_kit.asking.assistant import Assistant, load
    from nl2sql_kit.data.readers import Reader, read_dataset
    from nl2sql_kit.decoders import Candidate, Decoder, Prediction, Scorer
    from nl2sql_kit.encoders import Batch, Encoder, Encoding, Features
    from nl2sql_kit.heads import (
        AggregationHead,
        Choices,
        LabelHead,
        SelectColumnHead,
        WhereColumnHead,
        WhereNumberHead,
        WhereOperatorHead,
        WhereValueHead,
    )
    from nl2sql_kit.tables.readers import read_table

__version__ = "0.1.0"

# Imported on first use, so that scoring and `--help` do not wait for torch.
_LAZY = {
    "asking.answer": "Answer",
    "asking.assistant": "Assistant load",
    "data.readers": "Reader read_dataset",
    "decoders": "Candidate Decoder Prediction Scorer",
    "encoders": "Batch Encoder Encoding Features",
    "heads": "AggregationHead Choices LabelHead SelectColumnHead WhereColumnHead WhereNumberHead WhereOperatorHead "
    "WhereValueHead",
    "tables.readers": "read_table",
}

__all__ = [
    "Aggregate", "AggregationHead", "Answer", "Assistant", "Batch", "Candidate", "Choices", "Condition", "Decoder",
    "Encoder", "Encoding", "Engine", "Example", "Features", "LabelHead", "Operator", "Prediction", "Query",
    "QueryError", "Reader", "Scorer", "SelectColumnHead", "Slot", "Table", "UserError", "WhereColumnHead",
    "WhereNumberHead", "WhereOperatorHead", "WhereValueHead", "load", "read_dataset", "read_table", "registry",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    for module, names in _LAZY.items():
        if name in names.split():
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
