"""Reading people's own tables. Files are only ever opened for reading."""

from nl2sql_kit.tables.readers.options import ReadOptions, Totals
from nl2sql_kit.tables.readers.sources import read_table, read_tables
from nl2sql_kit.text.digits import DecimalMark

__all__ = ["DecimalMark", "ReadOptions", "Totals", "read_table", "read_tables"]
