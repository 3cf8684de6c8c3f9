"""What `ask` returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from nl2sql_kit.sql.query import Query
from nl2sql_kit.tables.column import Cell

UNSURE_BELOW = 0.7


class Declined(Exception):
    """The question gets no answer. The message says why."""


class Alternative(NamedTuple):
    sql: str
    probability: float


@dataclass(frozen=True)
class Answer:
    question: str
    answer: list[Any] | None  # its cells if it has one column, otherwise its rows; None if the question was declined
    sql: str | None = None
    query: Query | None = None
    confidence: float = 0.0
    columns: Sequence[str] = ()
    reading: str | None = None  # the query in plain words
    table: str | None = None  # the one that was asked
    notes: Sequence[str] = ()  # how the question was read, wherever that is not obvious
    table_notes: Sequence[str] = ()  # what was assumed or left out in reading the table
    alternatives: Sequence[Alternative] = ()  # other readings, when unsure
    reason: str | None = None  # why it was declined

    @property
    def rows(self) -> list[list[Cell]]:
        """The answer as rows, however many columns it has."""
        return [[each] if len(self.columns) == 1 else each for each in self.answer or ()]

    def to_json(self) -> dict[str, Any]:
        return {
            "question": self.question,
            "table": self.table,
            "sql": self.sql,
            "reading": self.reading,
            "columns": list(self.columns),
            "answer": self.answer,
            "query": self.query and self.query.to_json(),
            "confidence": self.confidence,
            "notes": list(self.notes),
            "table_notes": list(self.table_notes),
            "alternatives": [alternative._asdict() for alternative in self.alternatives],
            "reason": self.reason,
        }
