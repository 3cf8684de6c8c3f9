"""Questions and their predictions as review tasks."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from nl2sql_kit.annotate.evidence import tables_html
from nl2sql_kit.annotate.filling import filled_in
from nl2sql_kit.annotate.form import PURPOSE, column_menus
from nl2sql_kit.annotate.labels import doubt_about, label_json, labelled
from nl2sql_kit.annotate.order import Order, queue
from nl2sql_kit.annotate.values import as_asked
from nl2sql_kit.data.example import Example
from nl2sql_kit.data.predictions import Predicted
from nl2sql_kit.errors import QueryError
from nl2sql_kit.label_studio.display import outcome_html
from nl2sql_kit.label_studio.outcomes import Outcome, database_of, outcome_of
from nl2sql_kit.label_studio.tasks import MODEL_VERSION, Result, Task, new_task
from nl2sql_kit.sql.query import Query
from nl2sql_kit.system.files import digest


def review_tasks(
    examples: Sequence[Example],
    predictions: Sequence[Predicted],
    confidences: Sequence[float | None],
    order: Order,
    limit: int | None = None,
) -> list[Task]:
    keys, copies = [], Counter[tuple[str, str]]()
    for example in examples:  # a key must not depend on the order or the limit, or a second push would double tasks
        subject = example.table.id if example.names_table else database_of(example).id
        copies[subject, example.question] += 1
        keys.append(digest([subject, example.question, copies[subject, example.question]])[:24])
    chosen = queue(examples, predictions, confidences, order)[:limit]
    return [_task(keys[index], examples[index], predictions[index], confidences[index]) for index in chosen]


def form_task(
    key: str,
    example: Example,
    outcome: Outcome,
    panel: str,
    results: list[Result],
    confidence: float | None = None,
    **stored: Any,
) -> Task:
    """A task whose menus are about the example's table, and whose tinted rows are those of its query."""
    database = database_of(example)
    shown = {
        "question": example.question,
        "sql": outcome.sql,
        "answer": outcome.answer,
        "confidence": confidence,
        "prediction": panel,
        "table": tables_html(example, example.query, outcome.sql),
        **column_menus(example.table),
    }
    about = {
        "question": example.question,
        "table_id": example.table.id,
        "header": example.table.header,
        "db_id": database.id if database.path else None,
        "names_table": example.names_table,
    }
    task = new_task(PURPOSE, key, shown, **about, **stored)
    if results:
        task["predictions"] = [{"model_version": MODEL_VERSION, "score": confidence or 0, "result": results}]
    return task


def _task(key: str, example: Example, predicted: Predicted, confidence: float | None) -> Task:
    current = ""
    if example.query or example.statement:
        current = outcome_html(outcome_of(example, example.label), "The current label")
    if isinstance(predicted, Query):
        predicted = as_asked(predicted, example)
    outcome = outcome_of(example, predicted)
    if isinstance(predicted, QueryError):
        panel = outcome_html(outcome, "The prediction") + current
        return form_task(key, example, outcome, panel, [], confidence, predicted=None)
    label = labelled(example, predicted)
    doubt = "" if outcome.failure else doubt_about(label)
    panel = outcome_html(outcome, "The prediction", doubt) + current
    return form_task(key, label, outcome, panel, filled_in(label), confidence, predicted=label_json(label))
