"""Readers: where a config's examples come from. Importing this package registers the built-in ones."""

from nl2sql_kit.data.readers.base import Reader
from nl2sql_kit.data.readers.dataset import DatasetReader, read_dataset
from nl2sql_kit.data.readers.generated import GeneratedReader, SampleReader
from nl2sql_kit.data.readers.pairs import OfficeReader, PairsReader
from nl2sql_kit.data.readers.spider import SpiderReader
from nl2sql_kit.data.readers.wikisql import WikiSQLConditionsReader, WikiSQLReader

__all__ = [
    "DatasetReader", "GeneratedReader", "OfficeReader", "PairsReader", "Reader", "SampleReader", "SpiderReader",
    "WikiSQLConditionsReader", "WikiSQLReader", "read_dataset",
]  # fmt: skip
