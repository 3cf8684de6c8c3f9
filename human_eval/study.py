"""A study's file: its sample, all that must stay off the server, and the ratings pulled so far."""

import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Literal

from pydantic import BaseModel

from nl2sql_kit.config.components import STRICT, validated
from nl2sql_kit.data.example import Example
from nl2sql_kit.data.predictions import Predicted
from nl2sql_kit.errors import QueryError, UserError
from nl2sql_kit.evaluation.verdicts import judge_all
from nl2sql_kit.label_studio.display import outcome, outcome_html, table_html
from nl2sql_kit.sql.engine import engine_for
from nl2sql_kit.system.files import check_format, read_json, write_json
from nl2sql_kit.tables.column import Cell

STUDY_FORMAT = 1
MAX_ROWS = 2000  # a person must be able to read the whole table

Kind = Literal["answer", "judge", "compare"]
_SYSTEMS = {"answer": (0, 1), "judge": (1,), "compare": (2,)}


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
    table_id: str = ""
    gold: list[Cell]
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
        ignored = {"id": True, "project": True, "items": {"__all__": {"ratings"}}}
        return self.model_dump(exclude=ignored) == other.model_dump(exclude=ignored)  # type: ignore[arg-type]


def design_study(
    kind: Kind,
    project: str | None,
    examples: Sequence[Example],
    systems: Mapping[str, Sequence[Predicted]],
    size: int,
    seed: int,
) -> Study:
    if len(systems) not in _SYSTEMS[kind]:
        wanted = " or ".join(map(str, _SYSTEMS[kind]))
        raise UserError(f"a study of kind {kind} takes {wanted} different --predictions, not {len(systems)}.")
    random = Random(seed)
    positions = random.sample(range(len(examples)), min(size, len(examples)))
    sample = [examples[position] for position in positions]
    verdicts = [judge_all(sample, [predictions[at] for at in positions]) for predictions in systems.values()]
    swapped = random.sample([kind == "compare" and bool(index % 2) for index in range(len(sample))], len(sample))
    items = []
    for index, (position, example) in enumerate(zip(positions, sample, strict=True)):
        table = example.table
        if len(table.rows) > MAX_ROWS:
            raise UserError(f'the table "{table.id}" has over {MAX_ROWS:,} rows, too many to read. Use a smaller one.')
        outputs = [
            _output(example, predictions[position], judged[index].ex)
            for predictions, judged in zip(systems.values(), verdicts, strict=True)
        ]
        items.append(
            Item(
                question=example.question,
                table_id=table.id,
                gold=_gold(example),
                outputs=outputs,
                swapped=swapped[index],
            )
        )
    tables = {table.id: table_html(table, MAX_ROWS) for table in dict.fromkeys(example.table for example in sample)}
    name = secrets.token_hex(8)
    return Study(
        id=name,
        kind=kind,
        project=project or f"{kind} study {name[:6]}",
        seed=seed,
        systems=list(systems),
        items=items,
        tables=tables,
    )


def _output(example: Example, predicted: Predicted, automatic: bool) -> Output:
    sql, answer = outcome(example.table, predicted)
    return Output(sql=sql, answer=answer, html=outcome_html(example.table, predicted), automatic=automatic)


def _gold(example: Example) -> list[Cell]:
    try:
        return engine_for(example.table).execute(example.gold)
    except QueryError:
        return []  # a gold query that makes no sense has no answer, and people's answers go to judging
