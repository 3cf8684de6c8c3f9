"""Readers of WikiSQL's layout."""

from dataclasses import replace
from pathlib import Path
from random import Random

from pydantic import PositiveInt

from nl2sql_kit import registry
from nl2sql_kit.data.download import wikisql_folder
from nl2sql_kit.data.example import Example
from nl2sql_kit.data.questions import parse_examples
from nl2sql_kit.data.readers.base import Reader
from nl2sql_kit.errors import UserError
from nl2sql_kit.slots import SLOTS
from nl2sql_kit.sql.query import Aggregate
from nl2sql_kit.system.files import read_json_lines
from nl2sql_kit.tables.database import Database
from nl2sql_kit.tables.readers.databases import TableSource
from nl2sql_kit.tables.readers.wikisql import parse_tables


@registry.reader.register("wikisql")
class WikiSQLReader(Reader):
    """A folder of `<split>.jsonl` and `<split>.tables.jsonl`. Without a path, the WikiSQL release."""

    def __init__(self, *, path: Path | None = None) -> None:
        self.path = path

    def read(self, split: str) -> list[Example]:
        folder = self.path or wikisql_folder()
        questions = folder / f"{split}.jsonl"
        if not questions.exists() and (folder / f"{split}_tok.jsonl").exists():
            questions = folder / f"{split}_tok.jsonl"
        if not questions.exists():
            if split != "train" and (folder / "train.tables.jsonl").exists():
                return []
            raise UserError(
                f"{questions} does not exist. Set data.path to a folder of <split>.jsonl and <split>.tables.jsonl."
            )
        tables = parse_tables(read_json_lines(folder / f"{split}.tables.jsonl"))
        return parse_examples(read_json_lines(questions), TableSource(Database(split, tables)), labelled=True)


@registry.reader.register("wikisql_conditions")
class WikiSQLConditionsReader(WikiSQLReader):
    """A sample of WikiSQL that teaches columns and conditions alone: its aggregates are often wrong for people."""

    def __init__(self, *, path: Path | None = None, questions: PositiveInt = 5000) -> None:
        self.path, self.questions = path, questions

    def read(self, split: str) -> list[Example]:
        examples = super().read(split)
        chosen = sorted(Random(0).sample(range(len(examples)), min(self.questions, len(examples))))
        untaught = frozenset(slot for slot in SLOTS if not slot.startswith("where_") and slot != "answerable")

        def teaching(example: Example) -> Example:
            is_plain = example.gold.aggregate == Aggregate.NONE  # "how many" may select any column at all
            return replace(example, untaught=untaught - {"select_column"} if is_plain else untaught)

        return [teaching(examples[position]) for position in chosen]
