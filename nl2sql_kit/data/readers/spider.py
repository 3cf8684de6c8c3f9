"""The reader of Spider's layout."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from random import Random

from nl2sql_kit import registry
from nl2sql_kit.config.schema import Share
from nl2sql_kit.data.example import Example
from nl2sql_kit.data.questions import read_questions
from nl2sql_kit.data.readers.base import Reader
from nl2sql_kit.errors import UserError
from nl2sql_kit.sql.query import Query, Refusal
from nl2sql_kit.tables.readers.databases import TableSource
from nl2sql_kit.tables.views import ROWS


@registry.reader.register("spider")
class SpiderReader(Reader):
    """Spider's folder. Each question is given the first table that its SQL reads."""

    def __init__(self, *, path: Path, one_table: bool = False, refusals: Share = 0) -> None:
        self.path, self.one_table, self.refusals = path, one_table, refusals

    def read(self, split: str) -> list[Example]:
        found = sorted(self.path.glob("train*.json" if split == "train" else f"{split}.json"))
        if not (self.path / "database").is_dir() or (split == "train" and not found):
            raise UserError(
                f"{self.path} does not hold Spider's train_spider.json and database folder. "
                "Download them from https://yale-lily.github.io/spider, and set the reader's path."
            )
        source = TableSource(self.path / ("test_database" if split == "test" else "database"))
        examples = [example for file in found for example in read_questions(file, source, labelled=True)]
        refused = list(self._refused(examples)) if split == "train" else []
        if self.one_table:
            examples = [each for each in examples if each.statement and each.statement.is_on_one_table]
        return examples + refused

    def _refused(self, examples: list[Example]) -> Iterator[Example]:
        """A share of the questions once more, to be declined: on a table that cannot answer, or as too intricate."""
        random = Random(0)
        for example in examples:
            if random.random() >= self.refusals or example.database is None or example.statement is None:
                continue
            others = [name for name in example.database.tables if name != example.table.id]
            declined = replace(example, statement=None, query=Query(ROWS, declined=Refusal.MISSING))
            if example.query and others:
                yield replace(declined, table=example.database.tables[random.choice(others)])
            elif not example.statement.is_on_one_table:
                yield declined
            elif example.query is None:
                yield replace(declined, query=Query(ROWS, declined=Refusal.BEYOND))
