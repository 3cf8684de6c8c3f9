"""A question about a table."""

from collections.abc import Collection
from dataclasses import dataclass

from nl2sql_kit.errors import UserError
from nl2sql_kit.sql.query import Query
from nl2sql_kit.sql.statement import Statement
from nl2sql_kit.tables.database import Database
from nl2sql_kit.tables.table import Table


@dataclass(frozen=True, slots=True)
class Example:
    question: str
    table: Table
    query: Query | None = None  # the gold label, where there is one and it fits the language
    place: str = ""  # where it was read, for error messages
    statement: Statement | None = None  # the gold label, if it was given as SQL text
    database: Database | None = None  # the tables that SQL text may read; by default `table` alone
    names_table: bool = True  # if not, `table` is the gold query's, or with no gold merely the database's first
    untaught: Collection[str] = ()  # slots that must learn nothing from it

    @property
    def gold(self) -> Query:
        if self.query is None and self.statement:
            raise UserError(f"{self.place}: this needs a query on one table, and the SQL has {self.statement.beyond}.")
        if self.query is None:
            raise UserError(f'{self.place}: this needs a gold query. Add it under "sql".')
        return self.query

    @property
    def label(self) -> Query | Statement:
        """The gold label, as it was given."""
        return self.statement or self.gold

    @property
    def table_name(self) -> str:
        """Unlike the table's id, this differs between databases."""
        return f"{self.database.id}/{self.table.id}" if self.database else self.table.id
