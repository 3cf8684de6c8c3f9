"""A loaded run that answers questions about tables."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from nl2sql_kit.asking.answer import Alternative, Ambiguous, Answer, Clause, Declined, Selection
from nl2sql_kit.asking.conditions import read_conditions
from nl2sql_kit.asking.explanation import Explanation, explain
from nl2sql_kit.asking.quantities import Quantity, find_quantities, without_cues
from nl2sql_kit.asking.relevance import doubt_about
from nl2sql_kit.asking.scope import check_scope
from nl2sql_kit.asking.selection import Selector
from nl2sql_kit.asking.vagueness import check_nothing_is_left_out, check_precision
from nl2sql_kit.asking.valueless import valueless_clauses
from nl2sql_kit.asking.wording import Wording
from nl2sql_kit.config.components import Component
from nl2sql_kit.data.example import Example
from nl2sql_kit.data.jsonl import check_question
from nl2sql_kit.decoders import Prediction
from nl2sql_kit.errors import QueryError
from nl2sql_kit.model.predictor import Predictor
from nl2sql_kit.model.runs import InferencePrecision, Run
from nl2sql_kit.sql.engine import Engine, engine_for
from nl2sql_kit.sql.query import Aggregate, Query
from nl2sql_kit.tables.readers import read_table
from nl2sql_kit.tables.table import Table, forget_tables

UNSURE_BELOW = 0.7
_DOUBTFUL = 0.5  # the most that a reading with a known weakness may claim
_CANDIDATES, _ALTERNATIVES = 30, 3
_RANKING_DECODERS = ("joint", "consensus")
_NEGLIGIBLE, _WORTH_SHOWING, _WORTH_ANSWERING = 1e-4, 1e-3, 1e-2
_LARGE_TABLE = 100_000  # cells


@dataclass
class _Reading:
    selection: Selection
    clauses: list[Clause]
    probability: float = 0.0


class Assistant:
    def __init__(self, predictor: Predictor, notice: str = "") -> None:
        self.predictor, self.notice = predictor, notice
        self._large_table: Table | None = None

    def ask(self, table: Any, question: str, name: str | None = None, **options: Any) -> Answer:
        """Answer from a file, a DataFrame or a `Table`. For many questions, call `read_table` once and pass that."""
        example = self._example(table, question, name, options)
        (prediction,) = self.predictor.predict([example], for_people=True)
        return self._answer(example, prediction)

    def explain(self, table: Any, question: str, name: str | None = None, **options: Any) -> Explanation:
        """The answer with what each head and the decoder made of the question. It displays itself in a notebook."""
        example = self._example(table, question, name, options)
        ((_, scorer),) = self.predictor.scorers([example], for_people=True)
        (prediction,) = self.predictor.decode(scorer)
        return explain(example, scorer, prediction, self._answer(example, prediction))

    def _example(self, source: Any, question: str, name: str | None, options: dict[str, Any]) -> Example:
        question = check_question(question, "ask").strip()
        table = read_table(source, name, **options)
        if len(table.rows) * len(table.header) > _LARGE_TABLE and table is not self._large_table:
            forget_tables()  # or each call with a path would keep another copy, with its index, in memory
            self._large_table = table
        return Example(question, table)

    def _answer(self, example: Example, prediction: Prediction) -> Answer:
        wording, engine = Wording(example.question, example.table), engine_for(example.table)
        quantities, valueless = find_quantities(wording), valueless_clauses(wording)
        try:
            check_scope(wording, quantities, valueless)
            check_precision(wording, quantities)
            best, *others = _readings(prediction, wording, quantities, valueless, engine)
            check_nothing_is_left_out(best.clauses, wording, quantities)
            query = best.selection.query
            doubt = doubt_about(query, best.clauses, wording, self.predictor.model.encoder)
        except Declined as reason:
            return Answer(example.question, None, reason=str(reason))
        confidence = min(best.probability, _DOUBTFUL if doubt or best.selection.doubtful else 1.0)
        is_empty = not engine.rows(query.conditions).any()
        notes = [*(clause.note for clause in best.clauses), best.selection.note, doubt, "No row matches." * is_empty]
        notes.append("There is no condition, so this covers every row." * (not query.conditions))
        plausible = [each for each in others if each.probability >= _WORTH_SHOWING]
        shown = plausible[:_ALTERNATIVES] if confidence < UNSURE_BELOW else []
        return Answer(
            example.question,
            engine.answer(query),
            engine.sql(query),
            query,
            confidence,
            engine.heading(query),
            list(filter(None, notes)),
            [Alternative(engine.sql(each.selection.query), each.probability) for each in shown],
        )


def _readings(
    prediction: Prediction, wording: Wording, quantities: list[Quantity], valueless: list[Clause], engine: Engine
) -> list[_Reading]:
    """The decoder's candidates, corrected, and merged where they then agree. The likeliest comes first."""
    selector = Selector(wording, without_cues(wording.plain, quantities), engine)
    readings: dict[Query, _Reading] = {}
    selections: dict[object, Selection] = {}
    refusals: list[Declined] = []
    for candidate in prediction.candidates:
        if readings and candidate.probability < _NEGLIGIBLE:
            break
        try:
            clauses = read_conditions(candidate, wording, quantities, valueless)
            conditions = tuple(clause.condition for clause in clauses)
            key = (candidate.query.select_column, candidate.query.aggregate == Aggregate.COUNT, conditions)
            if key not in selections:
                selection = selector.select(candidate.query, conditions)
                engine.sql(selection.query)
                selections[key] = selection
        except (Declined, QueryError) as error:
            # What only the person can settle must not be settled by falling back on a less likely reading.
            if not readings and (isinstance(error, Ambiguous) or "--dates" in str(error)):
                raise Declined(_sentence(error)) from error
            refusals.append(Declined(_sentence(error)))
            continue
        readings.setdefault(
            selections[key].query, _Reading(selections[key], clauses)
        ).probability += candidate.probability
    # A reading that the model all but ruled out is no answer to the question that was refused.
    if refusals and all(reading.probability < _WORTH_ANSWERING for reading in readings.values()):
        raise refusals[0]
    return sorted(readings.values(), key=lambda reading: -reading.probability)


def _sentence(error: Exception) -> str:
    return re.sub("^[a-z]", lambda letter: letter[0].upper(), str(error))


def load(
    run: str | PathLike[str],
    *,
    plugins: Iterable[str | PathLike[str]] = (),
    decoder: str | None = None,
    precision: InferencePrecision = "auto",
) -> Assistant:
    """Open a run folder. `ask` weighs many candidates, so it uses `joint` in place of a decoder that gives one."""
    folder = Run(Path(run))
    name = decoder or (own if (own := folder.config.decoder.name) in _RANKING_DECODERS else "joint")
    options = {"alternatives": _CANDIDATES} if name in _RANKING_DECODERS else {}
    choice = Component.model_validate({"name": name, **options})
    predictor = folder.predictor(decoder=choice, plugins=map(Path, plugins), precision=precision)
    return Assistant(predictor, folder.about["notice"])
