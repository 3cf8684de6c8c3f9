"""SQL text, and what was understood of it."""

from dataclasses import dataclass

from nl2sql_kit.sql.query import Query
from nl2sql_kit.tables.table import Table


@dataclass(frozen=True)
class Statement:
    text: str
    table: Table | None = None  # the first that it reads
    query: Query | None = None  # if it fits the language
    beyond: str = ""  # otherwise, what it has that the language lacks, as in "a join"
    is_on_one_table: bool = True
    is_ordered: bool = False
    normalised: str = ""  # the text, apart from its spacing, quoting and letter case
