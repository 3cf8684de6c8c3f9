"""What each head makes of a question, before the decoder weighs the heads against each other and the table."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import torch

from nl2sql_kit.data.example import Example
from nl2sql_kit.decoders import Prediction, Scorer
from nl2sql_kit.decoders.scorer import IMPOSSIBLE, best_spans
from nl2sql_kit.model.labels import in_view
from nl2sql_kit.model.predictor import Predictor
from nl2sql_kit.slots import SLOTS, Choice, Context
from nl2sql_kit.sql.query import VALUELESS, Aggregate, Operator, Query
from nl2sql_kit.text.spans import Span

_SPANS_KEPT = 10
_PER_CONDITION = ("where_operator", "where_value")


@dataclass(frozen=True)
class Option:
    example: int  # its position among the questions
    slot: str
    condition: int | None  # its position in the decoder's query, for a slot that chooses once for each
    choice: str
    probability: float  # given the decoder's earlier choices
    decoded: bool  # whether the decoder took it


@torch.no_grad()
def slot_options(predictor: Predictor, examples: Sequence[Example], predictions: Sequence[Prediction]) -> list[Option]:
    options: list[Option] = []
    for positions, scorer in predictor.scorers(examples):
        for row, position in enumerate(positions):
            chosen = predictions[position].candidates[0]
            query = in_view(chosen.query, scorer.tables[row])
            context = replace(scorer.context(row), spans=[span if span.end else None for span in chosen.spans])
            for slot in predictor.model.heads:
                if slot not in _PER_CONDITION:
                    options += _of_slot(scorer, row, position, slot, query, context)
            options += _of_conditions(scorer, row, position, query, chosen.spans)
    order = list(SLOTS)
    return sorted(options, key=lambda each: (each.example, order.index(each.slot), each.condition, -each.probability))


def _of_slot(scorer: Scorer, row: int, position: int, slot: str, query: Query, context: Context) -> Iterator[Option]:
    made = list(SLOTS[slot].label(query, context)) if SLOTS[slot].applies(query) else []
    for score, choice in scorer.best_choices(slot, row, query, context):
        is_decoded = choice[0] in made if slot == "where_column" else list(choice) == made
        yield Option(position, slot, None, _described(slot, choice, context), math.exp(score), is_decoded)


def _described(slot: str, choice: Choice, context: Context) -> str:
    if slot in ("select_column", "where_column"):
        return context.table.columns[choice[0]].name
    if slot == "aggregation":
        return Aggregate(choice[0]).name
    describe = SLOTS[slot].describe
    return describe(choice, context) if describe else ", ".join(map(str, choice))


def _of_conditions(scorer: Scorer, row: int, position: int, query: Query, spans: Sequence[Span]) -> Iterator[Option]:
    for number, (column, operator, _) in enumerate(query.conditions):
        columns, operators = (torch.full((len(scorer.questions), 1), int(each)) for each in (column, operator))
        for index, share in enumerate(scorer.where_operator(columns)[row, 0].exp().tolist()):
            yield Option(position, "where_operator", number, Operator(index).symbol, share, index == operator)
        if operator in VALUELESS:
            continue
        best = best_spans(scorer.where_value(columns, operators)[row : row + 1], _SPANS_KEPT)
        for score, first, last in zip(*(each[0, 0].tolist() for each in best), strict=True):
            if score > IMPOSSIBLE:
                span = scorer.span(row, first, last)
                words, is_decoded = span.cut(scorer.questions[row]), span in spans[number : number + 1]
                yield Option(position, "where_value", number, words, math.exp(score), is_decoded)
