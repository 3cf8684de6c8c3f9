"""JSON files: WikiSQL's tables, or one table with an object for each row."""

import json
from pathlib import Path
from typing import Any

from nl2sql_kit.errors import UserError
from nl2sql_kit.system.files import parse_json, read_json_lines, read_text
from nl2sql_kit.tables.readers.layout import Layout
from nl2sql_kit.tables.readers.limits import check_size
from nl2sql_kit.tables.readers.raw import from_values

Record = tuple[str, dict[str, Any]]  # with its place in the file


def read_records(path: Path) -> list[Record]:
    if path.suffix.lower() != ".json":
        return list(read_json_lines(path))
    whole = parse_json(read_text(path), str(path))
    if isinstance(whole, dict):
        return [(str(path), whole)]
    if not isinstance(whole, list) or not whole or not all(isinstance(each, dict) for each in whole):
        raise UserError(f'{path} holds no table. Give it an object for each row, as in [{{"Name": "Ada"}}].')
    return [(f"{path}, item {number}", each) for number, each in enumerate(whole, start=1)]


def are_tables(records: list[Record], path: Path) -> bool:
    """Whether they are in WikiSQL's form, or are meant to be."""
    if not records or records[0][0] == str(path):
        return True
    return any(isinstance(records[0][1].get(key), list) for key in ("header", "rows"))


def as_layout(records: list[Record], path: Path) -> Layout:
    names = list(dict.fromkeys(name for _, record in records for name in record))
    check_size(path, rows=len(records), columns=len(names))
    columns = [from_values([_flat(record.get(name)) for _, record in records]) for name in names]
    return Layout([name.strip() for name in names], columns, [])


def _flat(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value
