"""Readers: where a config's examples come from."""

from abc import ABC, abstractmethod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from pydantic import Field

from nl2sql_kit import registry
from nl2sql_kit.data.download import wikisql_folder
from nl2sql_kit.data.example import Example
from nl2sql_kit.data.jsonl import parse_examples
from nl2sql_kit.data.synthetic import invent_examples
from nl2sql_kit.errors import UserError
from nl2sql_kit.system.files import Records, parse_json_lines, read_text
from nl2sql_kit.tables.readers.wikisql import parse_tables


class Reader(ABC):
    notice = ""  # shown after training

    @abstractmethod
    def read(self, split: str) -> list[Example]:
        """The labelled examples of "train", "dev" or "test". None at all if there is no such split."""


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
        tables = parse_tables(_records(folder / f"{split}.tables.jsonl"))
        return parse_examples(_records(questions), tables, labelled=True)


@registry.reader.register("sample")
class SampleReader(Reader):
    """A small set of templated questions over invented tables. It needs no download."""

    notice = (
        "This model is a demonstration: it has seen only templated questions, and its scores say nothing about real "
        "ones.\nTo train a real model: nl2sql-kit init fast --out fast.json && nl2sql-kit train fast.json"
    )

    def __init__(self, *, questions: Annotated[int, Field(ge=10, le=1_000_000)] = 2000) -> None:
        self.questions = questions

    def read(self, split: str) -> list[Example]:
        count = self.questions if split == "train" else self.questions // 8
        return invent_examples(count, f"sample-{split}", more_operators=False)


@registry.reader.register("generated")
class GeneratedReader(Reader):
    """Templated questions that also use >=, <=, !=, ranges and dates. A train split only, for `extra_data`."""

    def __init__(self, *, questions: Annotated[int, Field(ge=1, le=1_000_000)] = 3000) -> None:
        self.questions = questions

    def read(self, split: str) -> list[Example]:
        return invent_examples(self.questions, "generated", more_operators=True) if split == "train" else []


def _records(path: Path) -> Records:
    import datasets  # slow to import, and only this reader needs it

    text = read_text(path)
    if not text.strip():
        return []
    datasets.disable_progress_bars()
    # Lines are loaded as text: Arrow has no type for [2, 0, "007"], and inferring one turns that value into 7.
    features = datasets.Features({"text": datasets.Value("large_string")})
    with TemporaryDirectory() as scratch:
        copy = Path(scratch, "lines.txt")  # `datasets` would read brackets and stars in a path as a pattern
        copy.write_text(text, encoding="utf-8", newline="")
        lines = datasets.Dataset.from_text(str(copy), features=features, cache_dir=scratch, keep_in_memory=True)
    return parse_json_lines(lines[:]["text"], path)
