"""A file of questions together with its tables, as commands take them."""

from collections.abc import Mapping
from pathlib import Path

from nl2sql_kit.data.example import Example
from nl2sql_kit.data.jsonl import parse_examples
from nl2sql_kit.errors import UserError
from nl2sql_kit.system.files import Records, read_json_lines, read_lines
from nl2sql_kit.tables.table import Table


def question_records(path: Path) -> Records:
    """JSON Lines, or a .txt file with one question on each line."""
    if path.suffix.lower() != ".txt":
        return read_json_lines(path)
    lines = enumerate(read_lines(path), start=1)
    return [(f"{path}, line {number}", {"question": line.strip()}) for number, line in lines if line.strip()]


def read_questions(path: Path, tables: Mapping[str, Table], *, labelled: bool) -> list[Example]:
    examples = parse_examples(question_records(path), tables, labelled=labelled)
    if not examples:
        raise UserError(f"{path} holds no questions. Give one on each line.")
    return examples
