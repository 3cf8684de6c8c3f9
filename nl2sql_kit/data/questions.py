"""Files of questions, with or without their gold queries, and the tables that they ask about."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from nl2sql_kit.data.example import Example
from nl2sql_kit.errors import QueryError, UserError, closest_match
from nl2sql_kit.sql.query import Query, Refusal
from nl2sql_kit.system.files import Records, parse_json, read_json_lines, read_lines, read_text, write_json_lines
from nl2sql_kit.tables.database import Database
from nl2sql_kit.tables.readers.databases import TableSource
from nl2sql_kit.tables.table import Table
from nl2sql_kit.tables.views import ROWS

MAX_QUESTION_LENGTH = 2000


def read_questions(path: Path, source: TableSource, *, labelled: bool) -> list[Example]:
    examples = parse_examples(question_records(path), source, labelled=labelled)
    if not examples:
        raise UserError(f"{path} holds no questions. Give one on each line.")
    return examples


def question_records(path: Path) -> Records:
    """JSON Lines; a .json file with an array, as Spider has; or a .txt file with one question on each line."""
    if path.suffix.lower() == ".txt":
        lines = enumerate(read_lines(path), start=1)
        return [(f"{path}, line {number}", {"question": line.strip()}) for number, line in lines if line.strip()]
    if path.suffix.lower() == ".json" and (text := read_text(path)).lstrip().startswith("["):
        items = enumerate(parse_json(text, str(path)), start=1)
        return [(f"{path}, item {number}", item if isinstance(item, dict) else {}) for number, item in items]
    return read_json_lines(path)


def parse_examples(records: Records, source: TableSource, *, labelled: bool) -> list[Example]:
    """With `labelled` every line needs its gold query. Without it, gold queries are not even read."""
    examples = []
    for place, record in records:
        question, database = check_question(record.get("question"), place), source.database(record.get("db_id"), place)
        table = named_table(record, database, place)
        example = Example(
            question, table or next(iter(database.tables.values())), None, place, None, database, bool(table)
        )
        examples.append(_with_gold(example, record, database) if labelled else example)
    return examples


def check_question(question: Any, place: str) -> str:
    if not isinstance(question, str) or not question.strip():
        raise UserError(f'{place}: "question" is missing or empty. Give it as text.')
    if len(question) > MAX_QUESTION_LENGTH:
        raise UserError(f"{place}: the question is over {MAX_QUESTION_LENGTH:,} characters long. Shorten it.")
    if any("\ud800" <= character <= "\udfff" for character in ("" if question.isascii() else question)):
        raise UserError(f"{place}: the question is not valid Unicode. Save or type it as UTF-8.")
    return question


def named_table(record: dict[str, Any], database: Database, place: str) -> Table | None:
    """The table under "table_id", the one in the file under "table", or the only one that there is."""
    name = record.get("table_id")
    if name is None and isinstance(file := record.get("table"), str):
        name = file if database.find(file) else Path(file).stem
    if name is None and database.tables:
        return next(iter(database.tables.values())) if len(database.tables) == 1 else None
    if found := database.find(str(name)):
        return database.tables[found]
    raise UserError(
        f'{place}: there is no table "{name}".{closest_match(str(name), database.tables)}\n  {database.listing()}'
    )


def _with_gold(example: Example, record: dict[str, Any], database: Database) -> Example:
    # Spider's records have the text under "query", and a tree of their own under "sql".
    key = "query" if isinstance(record.get("query"), str) else "sql"
    if key not in record:
        raise UserError(f'{example.place}: the gold query is missing. Add it under "sql".')
    gold = record[key]
    if isinstance(gold, str):
        return _with_statement(example, gold, database)
    if not example.names_table:
        raise UserError(f'{example.place}: the question has no "table_id".\n  {database.listing()}')
    if gold is None:
        gold = Query(ROWS).to_json() | {"declined": record.get("declined", Refusal.MISSING)}
    try:
        query = Query.from_json(gold)
        query.check_width(len(example.table.header))
    except QueryError as error:
        raise UserError(f"{example.place}: {error}") from error
    return replace(example, query=query)


def _with_statement(example: Example, text: str, database: Database) -> Example:
    from nl2sql_kit.sql.parsing import parse_sql  # slow to import

    statement = parse_sql(text, database)
    if example.names_table and statement.query and statement.table is not example.table:
        raise UserError(f'{example.place}: the line names the table "{example.table.id}", but its SQL reads another.')
    table = example.table if example.names_table else statement.table or example.table
    return replace(example, table=table, query=statement.query, statement=statement)


def example_record(example: Example) -> dict[str, Any]:
    gold = example.statement.text if example.statement else example.gold.to_json()
    return {"table_id": example.table.id, "question": example.question, "sql": gold}


def write_split(folder: Path, split: str, examples: Sequence[Example]) -> None:
    """Each example with its own table. SQL text that reads other tables too finds them by its "db_id"."""
    tables: dict[str, Table] = {}
    records = []
    for example in examples:
        record, database, table = example_record(example), example.database, example.table
        if database and database.path:
            record["db_id"] = database.id
            if tables.get(table.id, table) is not table and example.query:  # another database has one of that name
                record |= {"table_id": example.table_name, "sql": example.query.to_json()}
        tables.setdefault(record["table_id"], table)
        records.append(record)
    write_json_lines(folder / f"{split}.tables.jsonl", (each.to_json() | {"id": name} for name, each in tables.items()))
    write_json_lines(folder / f"{split}.jsonl", records)
