"""From the decoder's query to an answer for a person: grounded, checked, run and read back."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from nl2sql_kit.asking.answer import UNSURE_BELOW, Alternative, Answer, Declined
from nl2sql_kit.asking.checks import doubts_about, note_on_ties
from nl2sql_kit.data.example import Example
from nl2sql_kit.decoders import Candidate, Prediction
from nl2sql_kit.errors import QueryError
from nl2sql_kit.grounding import Grounded, Grounder
from nl2sql_kit.sql.engine import Engine, engine_for
from nl2sql_kit.sql.plain_words import in_plain_words
from nl2sql_kit.sql.query import VALUELESS, Query, Refusal
from nl2sql_kit.tables.table import Table
from nl2sql_kit.tables.views import ROWS
from nl2sql_kit.text.spans import Span

_DOUBTFUL = 0.5  # the most that a reading which fails a check may claim
_ALTERNATIVES = 3
_WORTH_SHOWING = 0.005


def answer_from(example: Example, prediction: Prediction) -> Answer:
    """Raises `Declined`. The query's shape is never changed here."""
    table, chosen = example.table, prediction.candidates[0]
    engine, grounder = engine_for(table), Grounder(example.question, table)
    if chosen.query.declined:
        raise Declined(reason_for(chosen.query.declined, table))
    try:
        query, values = _grounded(chosen, grounder)
        kept = engine.rows_kept(query)
        query, on_repeats = _without_repeats(query, engine, kept)
        sql, cells = engine.sql(query), engine.answer(query)
    except QueryError as error:
        raise Declined(f"{str(error)[0].upper()}{str(error)[1:]}") from error
    doubts = list(doubts_about(query, values, grounder))
    notes = [*(value.note for value in values.values()), *doubts, on_repeats, note_on_ties(query, engine)]
    if not kept.any():
        notes.append("No row matches.")
    if not example.names_table:
        notes.insert(0, f'The table "{table.id}" was chosen. Name another with --table.')
    confidence = min(prediction.confidence, _DOUBTFUL) if doubts else prediction.confidence
    others = list(_alternatives(prediction, engine))[:_ALTERNATIVES] if confidence < UNSURE_BELOW else []
    return Answer(
        example.question,
        cells,
        sql,
        query,
        confidence,
        columns=engine.headings(query),
        reading=in_plain_words(query, table.columns),
        table=table.id,
        notes=list(dict.fromkeys(filter(None, notes))),
        table_notes=table.notes,
        alternatives=others,
    )


def reason_for(refusal: Refusal, table: Table) -> str:
    if refusal == Refusal.MISSING:
        return f"The table does not seem to hold what this needs. Its columns are: {table.column_listing()}."
    if refusal == Refusal.VAGUE:
        return "It gives nothing exact to go by. Name a column, and a number or a date to compare it with."
    return (
        "It seems to need more than filtering, grouping and sorting one table: "
        "arithmetic, a median or a share, today's date, or something other than a query."
    )


def _grounded(chosen: Candidate, grounder: Grounder) -> tuple[Query, dict[Span, Grounded]]:
    """The query, and what each run of words that gives it a value was read as."""
    conditions, values = list(chosen.query.conditions), {}
    for position, (condition, span) in enumerate(zip(conditions, chosen.spans, strict=False)):
        if span.end == 0 or condition.operator in VALUELESS:
            continue
        # A six-slot model's decoder may leave the words as they are. Any other has grounded them, or chosen a cell.
        if condition.value == span.cut(grounder.question):
            values[span] = grounder.ground(condition.column, condition.operator, span)
            conditions[position] = condition._replace(value=values[span].value)
            continue
        with suppress(QueryError):
            if (value := grounder.ground(condition.column, condition.operator, span)).value == condition.value:
                values[span] = value
    return replace(chosen.query, conditions=tuple(conditions)), values


def _without_repeats(query: Query, engine: Engine, kept: NDArray[np.bool_]) -> tuple[Query, str]:
    """A list of names says each once. Figures are left alone, since each row's counts."""
    is_a_list = not (query.is_aggregated or query.distinct or query.limit or query.order or query.select_column == ROWS)
    if not is_a_list or query.more_items or (column := engine.columns[query.select_column]).kind != "text":
        return query, ""
    cells = column.codes[kept].tolist()
    if len(set(cells)) == len(cells):
        return query, ""
    return replace(query, distinct=True), f"{len(cells):,} rows match. Each value is shown once."


def _alternatives(prediction: Prediction, engine: Engine) -> Iterator[Alternative]:
    for candidate in prediction.candidates[1:]:
        if candidate.probability >= _WORTH_SHOWING and not candidate.query.declined:
            with suppress(QueryError):
                yield Alternative(engine.sql(candidate.query), candidate.probability)
