"""Tasks that go back to a reviewer: a form that gave no label, or a correction whose answer they have yet to see."""

from collections.abc import Sequence

from nl2sql_kit.annotate.filling import filled_in
from nl2sql_kit.annotate.labels import doubt_about, label_json
from nl2sql_kit.annotate.pull import Opinion, Review
from nl2sql_kit.annotate.push import form_task
from nl2sql_kit.data.example import Example
from nl2sql_kit.label_studio.display import outcome_html
from nl2sql_kit.label_studio.outcomes import Outcome, outcome_of
from nl2sql_kit.label_studio.tasks import Result, Task
from nl2sql_kit.system.files import digest


def follow_ups(reviews: Sequence[Review]) -> dict[str, list[Task]]:
    """By reviewer."""
    tasks: dict[str, list[Task]] = {}
    for review in reviews:
        for opinion in review.opinions:
            if opinion.outcome == "invalid":
                tasks.setdefault(opinion.annotation.rater, []).append(_to_mend(opinion))
            elif review.outcome == "unconfirmed" and opinion in review.winners and opinion.label:
                tasks.setdefault(opinion.annotation.rater, []).append(_to_confirm(opinion, opinion.label))
    return tasks


def _to_mend(opinion: Opinion) -> Task:
    outcome = Outcome(opinion.annotation.text("sql"), failure=opinion.fault)
    panel = outcome_html(Outcome(failure=opinion.fault), "Your correction gave no label. Mend it, and submit again")
    # Without its origin, a value counts as filled in, so that a new one outranks it.
    results = [
        {key: value for key, value in result.items() if key != "origin"}
        for result in opinion.annotation.results
        if result.get("from_name") != "sql"
    ]
    return _following(opinion, opinion.example, outcome, panel, results, None)


def _to_confirm(opinion: Opinion, label: Example) -> Task:
    outcome, doubt = outcome_of(label, label.label), doubt_about(label)
    panel = outcome_html(outcome, "Your correction. If its answer is right, submit it as it is", doubt)
    return _following(opinion, label, outcome, panel, filled_in(label), label_json(label))


def _following(
    opinion: Opinion, example: Example, outcome: Outcome, panel: str, results: list[Result], to_confirm: object
) -> Task:
    stored = opinion.annotation.stored
    # The same submission gives the same key, so pulling again adds nothing.
    key = digest([stored["key"], opinion.annotation.results])[:24]
    return form_task(
        key,
        example,
        outcome,
        panel,
        results,
        follows=stored.get("follows", stored["key"]),
        predicted=stored["predicted"] if example.table is opinion.example.table else None,
        to_confirm=to_confirm,
    )
