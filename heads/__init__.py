"""One base class per slot, and the built-in heads. Importing this package registers them."""

from nl2sql_kit.heads import light, light_optional, optional, sqlova
from nl2sql_kit.heads.base import Head, LabelHead
from nl2sql_kit.heads.choices import Choices, Labels
from nl2sql_kit.heads.core import (
    AggregationHead,
    SelectColumnHead,
    WhereColumnHead,
    WhereNumberHead,
    WhereOperatorHead,
    WhereValueHead,
)

__all__ = [
    "AggregationHead", "Choices", "Head", "LabelHead", "Labels", "SelectColumnHead", "WhereColumnHead",
    "WhereNumberHead", "WhereOperatorHead", "WhereValueHead", "light", "light_optional", "optional", "sqlova",
]  # fmt: skip
