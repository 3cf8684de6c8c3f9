"""Readers of questions whose labels may be SQL text."""

from importlib.resources import files
from pathlib import Path
from random import Random

from nl2sql_kit import registry
from nl2sql_kit.data.example import Example
from nl2sql_kit.data.questions import parse_examples, question_records, read_questions
from nl2sql_kit.data.readers.base import Reader
from nl2sql_kit.tables.readers.databases import TableSource


@registry.reader.register("pairs")
class PairsReader(Reader):
    """A folder of `<split>.jsonl`, with questions and their SQL, about the files in it or in `tables`."""

    def __init__(self, *, path: Path, tables: Path | None = None) -> None:
        self.path, self.source = path, TableSource(tables or path)

    def read(self, split: str) -> list[Example]:
        questions = self.path / f"{split}.jsonl"
        return read_questions(questions, self.source, labelled=True) if split == "train" or questions.exists() else []


@registry.reader.register("office")
class OfficeReader(PairsReader):
    """Model-written, model-labelled questions about invented everyday tables. They come with the package."""

    def __init__(self) -> None:
        folder = Path(str(files("nl2sql_kit.data") / "office"))
        super().__init__(path=folder, tables=folder / "tables")

    def sample(self, count: int) -> list[Example]:
        """Some of train, the same each time. Only these are parsed."""
        records = list(question_records(self.path / "train.jsonl"))
        return parse_examples(Random(0).sample(records, min(count, len(records))), self.source, labelled=True)
