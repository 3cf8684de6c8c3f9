"""A question about a table."""

from dataclasses import dataclass

from nl2sql_kit.errors import UserError
from nl2sql_kit.sql.query import Query
from nl2sql_kit.tables.table import Table


@dataclass(frozen=True, slots=True)
class Example:
    question: str
    table: Table
    query: Query | None = None  # the gold label, where there is one
    place: str = ""  # where it was read, for error messages

    @property
    def gold(self) -> Query:
        if self.query is None:
            raise UserError(f'{self.place}: this needs a gold query. Add it under "sql".')
        return self.query
