"""Readers of templated questions."""

from typing import Annotated

from pydantic import Field

from nl2sql_kit import registry
from nl2sql_kit.data.example import Example
from nl2sql_kit.data.readers.base import Reader
from nl2sql_kit.data.synthetic import invent_examples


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
