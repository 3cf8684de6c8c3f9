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
    from nl2sql_kit.api import ablate, compare, evaluate, predict, read_examples, train
    from nl2sql_kit.asking.answer import Answer
    from nl2sql_kit.asking.assistant import Assistant, load
    from nl2sql_kit.data.readers import Reader, read_dataset
    from nl2sql_kit.decoders import Candidate, Decoder, Prediction, Scorer
    from nl2sql_kit.encoders import Batch, Encoder, Encoding, Features, TransformerEncoder
    from nl2sql_kit.heads import (
        AggregationHead,
        Choices,
        LabelHead,
        Labels,
        SelectColumnHead,
        WhereColumnHead,
        WhereNumberHead,
        WhereOperatorHead,
        WhereValueHead,
    )
    from nl2sql_kit.tables.readers import read_table
    from nl2sql_kit.training.schedules import Schedule

__version__ = "0.1.0"

# Imported on first use, so that scoring and `--help` do not wait for torch.
_LAZY = {
    "api": "ablate compare evaluate predict read_examples train",
    "asking.answer": "Answer",
    "asking.assistant": "Assistant load",
    "data.readers": "Reader read_dataset",
    "decoders": "Candidate Decoder Prediction Scorer",
    "encoders": "Batch Encoder Encoding Features TransformerEncoder",
    "heads": "AggregationHead Choices LabelHead Labels SelectColumnHead WhereColumnHead WhereNumberHead "
    "WhereOperatorHead WhereValueHead",
    "tables.readers": "read_table",
    "training.schedules": "Schedule",
}

__all__ = [
    "Aggregate", "AggregationHead", "Answer", "Assistant", "Batch", "Candidate", "Choices", "Condition", "Decoder",
    "Encoder", "Encoding", "Engine", "Example", "Features", "LabelHead", "Labels", "Operator", "Prediction", "Query",
    "QueryError", "Reader", "Schedule", "Scorer", "SelectColumnHead", "Slot", "Table", "TransformerEncoder",
    "UserError", "WhereColumnHead", "WhereNumberHead", "WhereOperatorHead", "WhereValueHead", "ablate", "compare",
    "evaluate", "load", "predict", "read_dataset", "read_examples", "read_table", "registry", "train",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    for module, names in _LAZY.items():
        if name in names.split():
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
