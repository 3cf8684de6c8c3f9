"""Questions and their predictions as review tasks, the most useful first."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from nl2sql_kit.annotate.form import NO_CONDITION, NO_KEY, PURPOSE, column_options, filled_in
from nl2sql_kit.data.example import Example
from nl2sql_kit.data.predictions import Predicted, query_on_own_table
from nl2sql_kit.errors import UserError
from nl2sql_kit.evaluation.verdicts import judge_all
from nl2sql_kit.label_studio.display import outcome_html, table_html
from nl2sql_kit.label_studio.tasks import MODEL_VERSION, Task, new_task
from nl2sql_kit.sql.query import MAX_CONDITIONS
from nl2sql_kit.system.files import digest

Order = Literal["confidence", "label-errors", "file"]

_ROWS_SHOWN = 50


def review_tasks(
    examples: Sequence[Example],
    predictions: Sequence[Predicted],
    confidences: Sequence[float | None],
    order: Order,
    limit: int | None = None,
) -> list[Task]:
    keys, copies = [], Counter[tuple[str, str]]()
    for example in examples:  # a key must not depend on the order or the limit, or a second push would double tasks
        copies[example.table.id, example.question] += 1
        keys.append(digest([example.table.id, example.question, copies[example.table.id, example.question]])[:24])
    queue = _queue(examples, predictions, confidences, order)[:limit]
    return [_task(keys[index], examples[index], predictions[index], confidences[index]) for index in queue]


def _queue(
    examples: Sequence[Example],
    predictions: Sequence[Predicted],
    confidences: Sequence[float | None],
    order: Order,
) -> list[int]:
    positions = list(range(len(examples)))
    if order == "file":
        return positions
    if all(confidence is None for confidence in confidences):
        raise UserError('the predictions have no "confidence" to order them by. Pass --order file.')
    if order == "confidence":
        return sorted(positions, key=lambda index: confidences[index] or 0)
    verdicts = judge_all(examples, predictions)
    return sorted(
        (index for index in positions if not verdicts[index].lf), key=lambda index: -(confidences[index] or 0)
    )


def _task(key: str, example: Example, predicted: Predicted, confidence: float | None) -> Task:
    table, query = example.table, query_on_own_table(predicted, example)
    if query and (
        not query.is_basic or max(query.columns) >= len(table.header) or len(query.conditions) > MAX_CONDITIONS
    ):
        query = None  # the form cannot hold it, so the reviewer starts from an empty one
    columns = [{"value": option, "hotkey": NO_KEY} for option in (NO_CONDITION, *column_options(table))]
    shown = {
        "question": example.question,
        "confidence": confidence,
        "prediction": outcome_html(table, predicted),
        "table": table_html(table, _ROWS_SHOWN, query),
        "columns": columns[1:],
        "optional_columns": columns,
    }
    if example.query:
        shown["prediction"] = (
            f"{shown['prediction']}<p><i>The current label:</i></p>{outcome_html(table, example.query)}"
        )
    stored = {"question": example.question, "table_id": table.id, "header": table.header}
    task = new_task(PURPOSE, key, shown, **stored, predicted=query and query.to_json())
    if query:
        result = filled_in(example.question, table, query)
        task["predictions"] = [{"model_version": MODEL_VERSION, "score": confidence or 0, "result": result}]
    return task
