"""What `pull` writes: the labels, and an account of every task."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nl2sql_kit.annotate.pull import Opinion, Review
from nl2sql_kit.data.questions import write_split
from nl2sql_kit.label_studio.outcomes import outcome_of
from nl2sql_kit.label_studio.tasks import Export
from nl2sql_kit.system.files import write_csv, write_json

REVIEW_FORMAT = 1
FILES = ("train.jsonl", "train.tables.jsonl", "review.json", "review.csv")
OUTCOMES = "accepted corrected unconfirmed ambiguous inexpressible invalid unsettled skipped untouched".split()


def write_reviews(folder: Path, reviews: Sequence[Review], export: Export) -> dict[str, int]:
    """Returns the number of tasks with each outcome."""
    counts = Counter(review.outcome for review in reviews)
    summary = {outcome: counts[outcome] for outcome in OUTCOMES}
    summary["conflicts"] = sum(review.is_conflict for review in reviews)
    summary["overwritten"] = sum(len(review.overwritings) for review in reviews)
    records = [_record(review, export) for review in reviews]
    write_json(folder / "review.json", {"format": REVIEW_FORMAT, "summary": summary, "tasks": records})
    write_csv(folder / "review.csv", records)
    write_split(folder, "train", [review.label for review in reviews if review.label])
    return summary


def detail(opinion: Opinion) -> str:
    """Its SQL, or why it has none."""
    if opinion.label is None:
        return opinion.fault
    outcome = outcome_of(opinion.label, opinion.label.label)
    return outcome.sql or outcome.reading


def _record(review: Review, export: Export) -> dict[str, Any]:
    label = review.winners[0].label if review.winners else None
    outcome = outcome_of(label, label.label) if label else None
    return {
        "table_id": (label or review.example).table.id,
        "question": review.example.question,
        "outcome": review.outcome,
        "sql": outcome and outcome.sql,
        "answer": outcome and outcome.answer,
        "doubt": review.doubt,
        "conflict": review.is_conflict,
        "overwritten": [export.name(each.loser) for each in review.overwritings],
        "opinions": [
            {
                "reviewer": each.annotation.rater,
                "email": export.emails.get(each.annotation.rater),
                "outcome": each.outcome,
                "detail": detail(each),
                "link": export.link(each.annotation.page),
            }
            for each in review.opinions
        ],
    }
