"""Files of predictions, from this toolkit or from any system that writes SQL text."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from nl2sql_kit.data.example import Example
from nl2sql_kit.errors import QueryError, UserError
from nl2sql_kit.sql.engine import engine_for
from nl2sql_kit.sql.query import Query, Refusal
from nl2sql_kit.sql.statement import Statement
from nl2sql_kit.system.files import read_json_lines, read_lines
from nl2sql_kit.tables.database import Database
from nl2sql_kit.tables.views import ROWS
from nl2sql_kit.text.spans import fold

Predicted = Query | Statement | QueryError  # a `Query` is on its example's table

DECLINED_LINE = "-- declined"  # in place of SQL text
_CODE_FENCE = re.compile(r"\A\s*```(?:sqlite|sql)?|```\s*\Z", re.IGNORECASE)


def read_predictions(path: Path, examples: Sequence[Example]) -> tuple[list[Predicted], list[float | None]]:
    """Each example's prediction, or the reason why it has none, and its confidence."""
    return parse_predictions(_records(path, len(examples)), examples, str(path))


def parse_predictions(
    records: Sequence[tuple[str, dict[str, Any]]], examples: Sequence[Example], path: str
) -> tuple[list[Predicted], list[float | None]]:
    if len(records) != len(examples):
        raise UserError(
            f"{path} has {len(records):,} predictions, but there are {len(examples):,} questions. "
            "They are paired by position: give one line for each question."
        )
    predictions: list[Predicted] = []
    for (place, record), example in zip(records, examples, strict=True):
        _check_pairing(record, example, place)
        try:
            predictions.append(_predicted(record, example))
        except QueryError as error:
            predictions.append(error)
    if all(map(_why_invalid, predictions)):
        raise UserError(f"{path} has no line with a valid prediction. {records[0][0]}: {_why_invalid(predictions[0])}")
    confidences = [record.get("confidence") for _, record in records]
    return predictions, [confidence if isinstance(confidence, int | float) else None for confidence in confidences]


def _why_invalid(predicted: Predicted) -> str:
    if isinstance(predicted, Statement) and predicted.table is None:
        return f"it has {predicted.beyond}."
    return str(predicted) if isinstance(predicted, QueryError) else ""


def _records(path: Path, wanted: int) -> list[tuple[str, dict[str, Any]]]:
    if path.suffix.lower() not in (".txt", ".sql"):
        return list(read_json_lines(path))
    *lines, last = read_lines(path)
    if last:
        lines.append(last)
    # An empty line is a missing prediction, unless it follows them all.
    while len(lines) > wanted and not lines[-1].strip():
        lines.pop()
    return [(f"{path}, line {number}", {"query": line.strip()}) for number, line in enumerate(lines, start=1)]


def _check_pairing(record: dict[str, Any], example: Example, place: str) -> None:
    expected = {"nlu": example.question, "question": example.question}
    if example.names_table:
        expected["table_id"] = example.table.id
    for key, value in expected.items():
        if key in record and fold(str(record[key])) != fold(value):
            raise UserError(
                f'{place}: this prediction is for "{record[key]}", but {example.place} has "{value}". '
                "Give the predictions in the order of the questions."
            )


def _predicted(record: dict[str, Any], example: Example) -> Predicted:
    if record.get("error"):
        raise QueryError(str(record["error"]))
    given, database = record.get("query"), example.database or Database.of(example.table)
    if not given:
        raise QueryError('the line has no "query".')
    if given == DECLINED_LINE:
        return Query(ROWS, declined=Refusal.MISSING)
    if isinstance(given, str):
        from nl2sql_kit.sql.parsing import parse_sql  # slow to import

        return parse_sql(_CODE_FENCE.sub("", given).strip(), database)
    query, name = Query.from_json(given), database.find(str(record.get("table_id", example.table.id)))
    if example.names_table or name == example.table.id or query.declined:
        return query
    if name is None:
        raise QueryError(f'there is no table "{record["table_id"]}".')
    return Statement(engine_for(database.tables[name]).sql(query), database.tables[name], query)


def query_on_own_table(predicted: Predicted, example: Example) -> Query | None:
    """The prediction as a `Query`, if it fits the language and is about the example's table."""
    if isinstance(predicted, Statement):
        return predicted.query if predicted.table is example.table else None
    return predicted if isinstance(predicted, Query) else None
