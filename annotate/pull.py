"""Reviewed tasks as labelled examples, with an account of every task."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from nl2sql_kit.annotate.form import AMBIGUOUS, INEXPRESSIBLE, PURPOSE, RIGHT, read_query
from nl2sql_kit.data.example import Example
from nl2sql_kit.data.questions import write_split
from nl2sql_kit.errors import QueryError, UserError
from nl2sql_kit.label_studio.display import answer_text
from nl2sql_kit.label_studio.tasks import Annotation, Returned, Task, expecting_our_fields, returned_tasks
from nl2sql_kit.sql.engine import engine_for
from nl2sql_kit.sql.equality import identity
from nl2sql_kit.sql.query import Query
from nl2sql_kit.system.files import write_csv, write_json
from nl2sql_kit.tables.table import Table

REVIEW_FORMAT = 1
OUTCOMES = ("accepted", "corrected", "ambiguous", "inexpressible", "invalid", "unsettled", "skipped", "untouched")


class Opinion(NamedTuple):
    reviewer: str
    outcome: str
    query: Query | None = None
    detail: str = ""  # the SQL, or why the form is not a query

    @property
    def position(self) -> object:
        """Equal for two reviewers who agree."""
        return identity(self.query) if self.query else self.outcome


@dataclass(frozen=True)
class Review:
    example: Example  # with a query only if the review gave a label
    outcome: str
    opinions: Sequence[Opinion]

    @property
    def is_conflict(self) -> bool:
        return len({opinion.position for opinion in self.opinions if opinion.outcome != "invalid"}) > 1

    def to_json(self) -> dict[str, Any]:
        example, engine = self.example, engine_for(self.example.table)
        return {
            "table_id": example.table.id,
            "question": example.question,
            "outcome": self.outcome,
            "sql": example.query and engine.sql(example.query),
            "answer": example.query and answer_text(engine.execute(example.query)),
            "conflict": self.is_conflict,
            "opinions": [
                {"reviewer": each.reviewer, "outcome": each.outcome, "detail": each.detail} for each in self.opinions
            ],
        }


def read_reviews(tasks: Sequence[Task], tables: Mapping[str, Table], source: str) -> list[Review]:
    with expecting_our_fields(source):
        reviews = [_review(returned, tables) for returned in returned_tasks(tasks, PURPOSE).values()]
    if not reviews:
        raise UserError(f"{source} holds no tasks from `nl2sql-kit annotate push`. Check that it is the right project.")
    return reviews


def write_reviews(folder: Path, reviews: Sequence[Review]) -> dict[str, int]:
    """Write the labels and the account. Returns the number of tasks with each outcome."""
    counts = Counter(review.outcome for review in reviews)
    summary = {outcome: counts[outcome] for outcome in OUTCOMES} | {
        "conflicts": sum(each.is_conflict for each in reviews)
    }
    records = [review.to_json() for review in reviews]
    write_json(folder / "review.json", {"format": REVIEW_FORMAT, "summary": summary, "tasks": records})
    write_csv(folder / "review.csv", records)
    write_split(folder, "train", [review.example for review in reviews if review.example.query])
    return summary


def _review(returned: Returned, tables: Mapping[str, Table]) -> Review:
    stored = returned.stored
    table = tables.get(stored["table_id"])
    if table is None or list(table.header) != stored["header"]:
        cause = "is missing from --tables" if table is None else "has other columns now"
        raise UserError(f'the reviewed table "{stored["table_id"]}" {cause}. Give the tables that were pushed.')
    example = Example(stored["question"], table)
    predicted = stored["predicted"] and Query.from_json(stored["predicted"])
    opinions = [_opinion(annotation, example, predicted) for annotation in returned.annotations]
    valid = [opinion for opinion in opinions if opinion.outcome != "invalid"]
    if not valid:
        return Review(example, "invalid" if opinions else "skipped" if returned.skipped else "untouched", opinions)
    # The rule: more than half of the valid reviews must agree. Otherwise the task gives no label.
    ((position, votes),) = Counter(opinion.position for opinion in valid).most_common(1)
    if 2 * votes <= len(valid):
        return Review(example, "unsettled", opinions)
    winner = next(opinion for opinion in valid if opinion.position == position)
    return Review(Example(example.question, table, winner.query), winner.outcome, opinions)


def _opinion(annotation: Annotation, example: Example, predicted: Query | None) -> Opinion:
    verdict, engine = annotation.choice("verdict"), engine_for(example.table)
    if verdict in (AMBIGUOUS, INEXPRESSIBLE):
        return Opinion(annotation.rater, "ambiguous" if verdict == AMBIGUOUS else "inexpressible")
    try:
        if verdict != RIGHT:
            raise QueryError("no verdict is chosen.")
        query = read_query(annotation, example.question)
        engine.execute(query)
    except QueryError as error:
        return Opinion(annotation.rater, "invalid", None, str(error))
    unchanged = predicted is not None and identity(query) == identity(predicted)
    return Opinion(annotation.rater, "accepted" if unchanged else "corrected", query, engine.sql(query))
