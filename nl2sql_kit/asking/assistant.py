"""A loaded run that answers questions about tables."""

from collections.abc import Iterable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from nl2sql_kit.asking.answer import Answer, Declined
from nl2sql_kit.asking.answering import answer_from
from nl2sql_kit.asking.explanation import Explanation, explain
from nl2sql_kit.asking.scope import check_scope
from nl2sql_kit.config.components import Component
from nl2sql_kit.data.example import Example
from nl2sql_kit.data.questions import check_question
from nl2sql_kit.decoders import Prediction
from nl2sql_kit.model.choosing_tables import predict_on_best_tables
from nl2sql_kit.model.predictor import Predictor
from nl2sql_kit.model.runs import InferencePrecision, Run
from nl2sql_kit.pretrained import PRETRAINED, locate_run
from nl2sql_kit.tables.database import Database
from nl2sql_kit.tables.readers import read_table
from nl2sql_kit.tables.readers.databases import open_database
from nl2sql_kit.tables.table import Table, forget_tables

_CANDIDATES = 12
_RANKING_DECODERS = ("joint", "consensus")
_LARGE_TABLE = 100_000  # cells


class Assistant:
    def __init__(self, predictor: Predictor, notice: str = "") -> None:
        self.predictor, self.notice = predictor, notice
        self._large_tables: list[Table] = []

    def ask(self, table: Any, question: str, name: str | None = None, **options: Any) -> Answer:
        """Answer from a file, a DataFrame or a `Table`. For many questions, call `read_table` once and pass that.

        If a file holds several tables and `name` picks none, the model chooses one.
        """
        return self._answer(*self._predict(table, question, name, options))

    def explain(self, table: Any, question: str, name: str | None = None, **options: Any) -> Explanation:
        """The answer with what each head and the decoder made of the question. It displays itself in a notebook."""
        example, prediction = self._predict(table, question, name, options)
        ((_, scorer),) = self.predictor.scorers([example], for_people=True)
        return explain(example, scorer, prediction, self._answer(example, prediction))

    def _predict(
        self, source: Any, question: str, name: str | None, options: dict[str, Any]
    ) -> tuple[Example, Prediction]:
        question, database = check_question(question, "ask").strip(), _database(source, name, options)
        tables = list(database.tables.values())
        if sum(len(each.rows) * len(each.header) for each in tables) > _LARGE_TABLE and tables != self._large_tables:
            forget_tables()  # or each call with a path would keep another copy, with its index, in memory
            self._large_tables = tables
        example = Example(question, tables[0], database=database, names_table=len(tables) == 1)
        (chosen,) = predict_on_best_tables(self.predictor, [example], for_people=True)
        return chosen

    def _answer(self, example: Example, prediction: Prediction) -> Answer:
        try:
            if "answerable" not in self.predictor.model.heads:
                check_scope(example, self.predictor.model, self._shipped)
            return answer_from(example, prediction)
        except Declined as reason:
            table = example.table
            return Answer(example.question, None, table=table.id, table_notes=table.notes, reason=str(reason))

    @cached_property
    def _shipped(self) -> Predictor:
        return Run(locate_run(PRETRAINED)).predictor()


def _database(source: Any, name: str | None, options: dict[str, Any]) -> Database:
    if isinstance(source, Database):
        return source
    if isinstance(source, str | PathLike):
        return open_database(Path(source), name, **options)
    return Database.of(read_table(source, name, **options))


def load(
    run: str | PathLike[str] = PRETRAINED,
    *,
    plugins: Iterable[str | PathLike[str]] = (),
    decoder: str | None = None,
    precision: InferencePrecision = "auto",
) -> Assistant:
    """Open the shipped model, or a run folder. `joint` takes the place of a decoder that gives only one query."""
    folder = Run(locate_run(run))
    name = decoder or (own if (own := folder.config.decoder.name) in _RANKING_DECODERS else "joint")
    options = {"alternatives": _CANDIDATES} if name in _RANKING_DECODERS else {}
    choice = Component.model_validate({"name": name, **options})
    predictor = folder.predictor(decoder=choice, plugins=map(Path, plugins), precision=precision)
    return Assistant(predictor, folder.about["notice"])
