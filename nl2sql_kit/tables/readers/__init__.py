"""Reading people's own tables. Files are only ever opened for reading."""

from nl2sql_kit.tables.readers.cell_types import DecimalMark
from nl2sql_kit.tables.readers.sources import ReadOptions, read_table, read_tables

__all__ = ["DecimalMark", "ReadOptions", "read_table", "read_tables"]
