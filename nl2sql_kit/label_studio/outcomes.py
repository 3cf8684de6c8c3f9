"""What a prediction or a label gives when it is run."""

from collections.abc import Sequence
from dataclasses import dataclass

from nl2sql_kit.data.example import Example
from nl2sql_kit.data.predictions import Predicted
from nl2sql_kit.errors import QueryError
from nl2sql_kit.sql.engine import engine_for, flattened
from nl2sql_kit.sql.plain_words import in_plain_words
from nl2sql_kit.sql.query import Query, Refusal
from nl2sql_kit.sql.sandbox import sandbox_for
from nl2sql_kit.sql.statement import Statement
from nl2sql_kit.tables.column import Cell
from nl2sql_kit.tables.database import Database

Entry = Cell | list[Cell]  # of an answer: a cell, or a row if it has several columns

ENTRIES_SHOWN = 30
_REFUSALS = {
    Refusal.MISSING: "No answer: the table does not hold what this needs.",
    Refusal.VAGUE: "No answer: the question gives nothing exact to go by.",
    Refusal.BEYOND: "No answer: it needs more than filtering, grouping and sorting one table.",
}


@dataclass(frozen=True)
class Outcome:
    sql: str = ""
    reading: str = ""  # in plain words, if it fits the language
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[Cell]] = ()
    failure: str = ""  # why it does not run
    declined: bool = False

    @property
    def answer(self) -> str:
        return "(none)" if self.failure or self.declined else answer_text(flattened(self.rows))


def outcome_of(example: Example, given: Predicted) -> Outcome:
    try:
        if isinstance(given, Statement):
            return _of_text(given, database_of(example))
        return _of_query(given, example) if isinstance(given, Query) else Outcome(failure=str(given))
    except QueryError as error:
        return Outcome(given.text if isinstance(given, Statement) else "", failure=str(error))


def database_of(example: Example) -> Database:
    return example.database or Database.of(example.table)


def _of_text(statement: Statement, database: Database) -> Outcome:
    columns, rows = sandbox_for(database).run(statement.text)
    reading = in_plain_words(statement.query, statement.table.columns) if statement.query and statement.table else ""
    return Outcome(statement.text, reading, columns, rows)


def _of_query(query: Query, example: Example) -> Outcome:
    if query.declined:
        return Outcome(reading=_REFUSALS[query.declined], declined=True)
    engine = engine_for(example.table)
    sql = engine.sql(query)  # first, since it says why a query makes no sense
    return Outcome(sql, in_plain_words(query, engine.columns), engine.headings(query), engine.result(query))


def answer_text(entries: Sequence[Entry]) -> str:
    filled = [entry for entry in entries if entry is not None]
    separator = "; " if any(isinstance(entry, list) for entry in filled) else ", "
    shown = [_entry_text(entry) for entry in filled[:ENTRIES_SHOWN]]
    if len(filled) > ENTRIES_SHOWN:
        shown.append(f"… ({len(filled):,} in all)")
    return separator.join(shown) or "(empty)"


def _entry_text(entry: Entry) -> str:
    if isinstance(entry, list):
        return ", ".join("(empty)" if cell is None else _entry_text(cell) for cell in entry)
    return f"{entry:.12g}" if isinstance(entry, float) else str(entry)
