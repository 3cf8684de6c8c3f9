"""A study's file: its sample, all that must stay off the server, and the ratings pulled so far."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from nl2sql_kit.config.components import STRICT, validated
from nl2sql_kit.errors import UserError
from nl2sql_kit.label_studio.outcomes import Entry
from nl2sql_kit.system.files import check_format, read_json, write_json

STUDY_FORMAT = 2

Kind = Literal["answer", "judge", "compare"]


class Record(BaseModel):
    model_config = STRICT


class Output(Record):
    """One system's prediction for an item."""

    sql: str
    answer: str
    html: str
    automatic: bool  # EX


class Rating(Record):
    rater: str
    response: str
    # One verdict on the person's answer, or one per system in the study's order. None until someone has judged it.
    right: list[bool] | None


class Item(Record):
    question: str
    table_id: str = ""  # or, for a question about several tables, their database
    gold: list[Entry]
    outputs: list[Output] = []
    swapped: bool = False  # the second system is shown on the left
    ratings: list[Rating] = []


class Study(Record):
    format: int = STUDY_FORMAT
    id: str = ""  # random, and all that ties the server's tasks to this file
    kind: Kind
    project: str = ""
    seed: int = 0
    systems: list[str] = []
    items: list[Item]
    tables: dict[str, str] = {}  # as HTML

    def save(self, path: Path) -> None:
        write_json(path, self.model_dump())

    @classmethod
    def read(cls, path: Path) -> "Study":
        values = read_json(path)
        if "items" not in values:
            raise UserError(f"{path} is not a study. Give the file that `human-eval push` wrote, or a result.tsv.")
        check_format(values.get("format"), STUDY_FORMAT, path)
        study: Study = validated(cls, values, f"{path}, ")
        return study

    def has_design_of(self, other: "Study") -> bool:
        """Whether they put the same questions and predictions before people, however these are laid out."""

        def design(study: Study) -> object:
            items = [
                (
                    item.question,
                    item.gold,
                    item.swapped,
                    [(each.sql, each.automatic) for each in item.outputs],
                )
                for item in study.items
            ]
            return study.kind, study.seed, study.systems, items

        return design(self) == design(other)

    def continuing(self, stored: "Study") -> "Study":
        """This study, with the name and the ratings of a stored one of the same design."""
        items = [
            item.model_copy(update={"ratings": earlier.ratings})
            for item, earlier in zip(self.items, stored.items, strict=True)
        ]
        return self.model_copy(update={"id": stored.id, "project": stored.project, "items": items})
