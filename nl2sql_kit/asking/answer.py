"""What `ask` returns, and what its steps hand to each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from nl2sql_kit.sql.query import Condition, Query
from nl2sql_kit.tables.column import Cell
from nl2sql_kit.text.spans import Span


class Declined(Exception):
    """The question, or one reading of it, cannot be answered. The message says why."""


class Ambiguous(Declined):
    """Only the person can settle this, so no less likely reading may take its place."""


@dataclass(frozen=True)
class Clause:
    """A condition, with the words that gave it."""

    condition: Condition
    span: Span
    note: str = ""
    in_table: bool = True  # false for text that is nowhere in its column


class Selection(NamedTuple):
    """A whole query, with anything that the person should know about it."""

    query: Query
    note: str = ""
    doubtful: bool = False


class Alternative(NamedTuple):
    sql: str
    probability: float


@dataclass(frozen=True)
class Answer:
    question: str
    answer: list[Cell] | None  # None if the question was declined
    sql: str | None = None
    query: Query | None = None
    confidence: float = 0.0
    heading: str = ""  # a title for the answer's one column
    notes: Sequence[str] = ()  # how the question was read, wherever that is not obvious
    alternatives: Sequence[Alternative] = ()  # other readings, when unsure
    reason: str | None = None  # why it was declined

    def to_json(self) -> dict[str, Any]:
        return {
            "question": self.question,
            "sql": self.sql,
            "answer": self.answer,
            "query": self.query and self.query.to_json(),
            "confidence": self.confidence,
            "notes": list(self.notes),
            "alternatives": [alternative._asdict() for alternative in self.alternatives],
            "reason": self.reason,
        }
