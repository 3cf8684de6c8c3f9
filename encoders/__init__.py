"""Encoders: a question and a table in, an `Encoding` out. Importing this package registers the built-in ones."""

from nl2sql_kit.encoders.base import Encoder
from nl2sql_kit.encoders.categories import CategoriesEncoder
from nl2sql_kit.encoders.content import ContentEncoder
from nl2sql_kit.encoders.encoding import Encoding
from nl2sql_kit.encoders.features import MATCH_FLAGS, Batch, Features
from nl2sql_kit.encoders.transformer import TransformerEncoder

__all__ = [
    "MATCH_FLAGS",
    "Batch",
    "CategoriesEncoder",
    "ContentEncoder",
    "Encoder",
    "Encoding",
    "Features",
    "TransformerEncoder",
]
