"""WikiSQL's JSON Lines formats: tables, questions and predictions."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from nl2sql_kit.data.example import Example
from nl2sql_kit.errors import QueryError, UserError, closest_match
from nl2sql_kit.sql.query import Query
from nl2sql_kit.system.files import Records, read_json_lines, write_json_lines
from nl2sql_kit.tables.table import Table

MAX_QUESTION_LENGTH = 2000


def parse_examples(records: Records, tables: Mapping[str, Table], *, labelled: bool) -> list[Example]:
    """With `labelled` every line needs its gold query. Without it, gold queries are not even read."""
    examples = []
    for place, record in records:
        question, table = check_question(record.get("question"), place), _table_of(record, tables, place)
        examples.append(Example(question, table, _gold_of(record, table, place) if labelled else None, place))
    return examples


def check_question(question: Any, place: str) -> str:
    if not isinstance(question, str) or not question.strip():
        raise UserError(f'{place}: "question" is missing or empty. Give it as text.')
    if len(question) > MAX_QUESTION_LENGTH:
        raise UserError(f"{place}: the question is over {MAX_QUESTION_LENGTH:,} characters long. Shorten it.")
    if any("\ud800" <= character <= "\udfff" for character in ("" if question.isascii() else question)):
        raise UserError(f"{place}: the question is not valid Unicode. Save or type it as UTF-8.")
    return question


def _table_of(record: dict[str, Any], tables: Mapping[str, Table], place: str) -> Table:
    name = record.get("table_id")
    if name is None and len(tables) == 1:
        return next(iter(tables.values()))
    if isinstance(name, str) and name in tables:
        return tables[name]
    cause = 'the question has no "table_id"' if name is None else f'there is no table "{name}"'
    listed = ", ".join(list(tables)[:10]) + (", …" if len(tables) > 10 else "")
    raise UserError(f"{place}: {cause}.{closest_match(str(name), tables)}\n  Tables loaded: {listed or 'none'}")


def _gold_of(record: dict[str, Any], table: Table, place: str) -> Query:
    if "sql" not in record:
        raise UserError(f'{place}: the gold query is missing. Add it under "sql".')
    try:
        query = Query.from_json(record["sql"])
        query.check_width(len(table.header))
    except QueryError as error:
        raise UserError(f"{place}: {error}") from error
    return query


def example_record(example: Example) -> dict[str, Any]:
    return {"table_id": example.table.id, "question": example.question, "sql": example.gold.to_json()}


def write_split(folder: Path, split: str, examples: Sequence[Example]) -> None:
    tables = {example.table.id: example.table for example in examples}
    write_json_lines(folder / f"{split}.tables.jsonl", (table.to_json() for table in tables.values()))
    write_json_lines(folder / f"{split}.jsonl", map(example_record, examples))


def read_predictions(path: Path, examples: Sequence[Example]) -> tuple[list[Query | QueryError], list[float | None]]:
    """Each example's predicted query, or the reason why it has none, and its confidence."""
    records = list(read_json_lines(path))
    if len(records) != len(examples):
        raise UserError(
            f"{path} has {len(records):,} predictions, but there are {len(examples):,} questions. "
            "They are paired by position: give one line for each question."
        )
    for (place, record), example in zip(records, examples, strict=True):
        if record.get("table_id", example.table.id) != example.table.id:
            raise UserError(
                f'{place}: this prediction is for the table "{record["table_id"]}", but {example.place} asks about '
                f'"{example.table.id}". Give the predictions in the order of the questions.'
            )
    confidences = [record.get("confidence") for _, record in records]
    return (
        [_predicted(record) for _, record in records],
        [confidence if isinstance(confidence, int | float) else None for confidence in confidences],
    )


def _predicted(record: dict[str, Any]) -> Query | QueryError:
    if record.get("error"):
        return QueryError(str(record["error"]))
    try:
        return Query.from_json(record.get("query"))
    except QueryError as error:
        return error
