"""What became of each task: its reviewers' opinions, and the label that they give."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from nl2sql_kit.annotate.form import AMBIGUOUS, INEXPRESSIBLE, PURPOSE
from nl2sql_kit.annotate.labels import doubt_about, position, read_label
from nl2sql_kit.annotate.reading import submitted_label
from nl2sql_kit.data.example import Example
from nl2sql_kit.errors import QueryError, UserError
from nl2sql_kit.label_studio.tasks import (
    Annotation,
    Export,
    Overwriting,
    Returned,
    expecting_our_fields,
    returned_tasks,
)
from nl2sql_kit.tables.readers.databases import TableSource

Confirming = Literal["all", "doubtful", "none"]  # the corrections that give no label until their answer is confirmed

_WITHOUT_LABEL = {AMBIGUOUS: "ambiguous", INEXPRESSIBLE: "inexpressible"}


@dataclass(frozen=True)
class Opinion:
    annotation: Annotation
    example: Example  # as its reviewer's copy of the task has it
    outcome: str
    label: Example | None = None
    fault: str = ""  # why the form gives no label
    confirmed: bool = False  # the reviewer has seen this label's own answer

    @property
    def position(self) -> Hashable:
        """Equal for two reviewers who agree."""
        return position(self.label) if self.label else self.outcome


@dataclass(frozen=True)
class Review:
    example: Example
    outcome: str
    opinions: Sequence[Opinion]
    overwritings: Sequence[Overwriting]
    winners: Sequence[Opinion] = ()

    @property
    def label(self) -> Example | None:
        return self.winners[0].label if self.outcome in ("accepted", "corrected") else None

    @property
    def doubt(self) -> str:
        return doubt_about(self.winners[0].label) if self.winners and self.winners[0].label else ""

    @property
    def is_conflict(self) -> bool:
        return len({opinion.position for opinion in self.opinions if opinion.outcome != "invalid"}) > 1


def read_reviews(export: Export, tables: TableSource, confirming: Confirming) -> list[Review]:
    with expecting_our_fields(export.source):
        reviews = [_review(each, tables, confirming) for each in returned_tasks(export.tasks, PURPOSE).values()]
    if not reviews:
        raise UserError(
            f"{export.source} holds no tasks from `nl2sql-kit annotate push`. Check that it is the right project."
        )
    return reviews


def _review(returned: Returned, tables: TableSource, confirming: Confirming) -> Review:
    example, lost = _example(returned.stored, tables), returned.overwritings
    opinions = [_opinion(annotation, _example(annotation.stored, tables)) for annotation in returned.annotations]
    valid = [opinion for opinion in opinions if opinion.outcome != "invalid"]
    if not opinions:
        return Review(example, "skipped" if returned.skipped else "untouched", opinions, lost)
    if not valid:
        return Review(example, "invalid", opinions, lost)
    # The rule: more than half of the valid reviews must agree. Otherwise the task gives no label.
    ((leading, votes),) = Counter(opinion.position for opinion in valid).most_common(1)
    if 2 * votes <= len(valid):
        return Review(example, "unsettled", opinions, lost)
    winners = [opinion for opinion in valid if opinion.position == leading]
    outcome = "unconfirmed" if _awaits_confirming(winners, confirming) else winners[0].outcome
    return Review(example, outcome, opinions, lost, winners)


def _awaits_confirming(winners: Sequence[Opinion], confirming: Confirming) -> bool:
    label = winners[0].label
    if label is None or any(opinion.confirmed for opinion in winners) or (label.query and label.query.declined):
        return False
    return confirming == "all" or (confirming == "doubtful" and bool(doubt_about(label)))


def _example(stored: Mapping[str, Any], tables: TableSource) -> Example:
    database = tables.database(stored.get("db_id"), "--tables")
    table = database.tables.get(stored["table_id"])
    if table is None or list(table.header) != stored["header"]:
        cause = "is missing from --tables" if table is None else "has other columns now"
        raise UserError(f'the reviewed table "{stored["table_id"]}" {cause}. Give the tables that were pushed.')
    return Example(stored["question"], table, database=database, names_table=stored.get("names_table", True))


def _opinion(annotation: Annotation, example: Example) -> Opinion:
    if outcome := _WITHOUT_LABEL.get(annotation.choice("verdict") or ""):
        return Opinion(annotation, example, outcome)
    try:
        label = submitted_label(annotation, example)
    except QueryError as error:
        return Opinion(annotation, example, "invalid", fault=str(error))

    def is_stored_as(key: str) -> bool:
        stored = annotation.stored.get(key)
        return stored is not None and position(read_label(example, stored)) == position(label)

    if is_stored_as("predicted"):
        return Opinion(annotation, example, "accepted", label, confirmed=True)
    return Opinion(annotation, example, "corrected", label, confirmed=is_stored_as("to_confirm"))
