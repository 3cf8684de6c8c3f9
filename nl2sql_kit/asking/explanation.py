"""A page that shows how one answer came about."""

import html
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from nl2sql_kit.asking.answer import Answer
from nl2sql_kit.data.example import Example
from nl2sql_kit.decoders import Prediction, Scorer
from nl2sql_kit.errors import QueryError
from nl2sql_kit.model.labels import in_view
from nl2sql_kit.model.wide_tables import hidden_columns
from nl2sql_kit.slots import CORE_SLOTS, SLOTS
from nl2sql_kit.sql.engine import Engine, engine_for
from nl2sql_kit.sql.query import VALUELESS, Aggregate, Operator, Query
from nl2sql_kit.system.files import write_text
from nl2sql_kit.text.numbers import Value
from nl2sql_kit.text.spans import Span

_CANDIDATES_SHOWN, _CHOICES_SHOWN = 8, 5


@dataclass(frozen=True, repr=False)
class Explanation:
    answer: Answer
    html: str

    def save(self, path: str | PathLike[str]) -> None:
        write_text(Path(path), self.html)

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles away from the notebook's.
        return (
            f'<iframe sandbox srcdoc="{html.escape(self.html)}" style="width: 100%; height: 800px; border: 0"></iframe>'
        )


class Chart(NamedTuple):
    title: str
    bars: list[tuple[str, float, bool]]  # label, probability, whether it was chosen


class HeatMap(NamedTuple):
    title: str
    rows: list[tuple[str, list[float]]]  # label, and a weight per question token


@torch.no_grad()
def explain(example: Example, scorer: Scorer, prediction: Prediction, answer: Answer) -> Explanation:
    (table,) = scorer.tables
    names, query = [column.name for column in table.columns], in_view(answer.query or prediction.query, table)
    slots = [*CORE_SLOTS, *scorer.optional_slots]
    selected, tested = (
        scorer.context(0).position(query.select_column),
        [condition.column for condition in query.conditions],
    )
    charts = [
        _chart("Select column", names, scorer.select_column()[0], [selected]),
        _chart(
            f"Aggregate, given {names[selected]}",
            [each.name for each in Aggregate],
            scorer.aggregation(torch.tensor([selected]))[0],
            [query.aggregate],
        ),
        _chart("Number of conditions", list("01234"), scorer.where_number()[0], [len(tested)]),
        _chart("Where columns", names, scorer.where_column()[0], tested),
    ]
    values = []
    for column, operator, value in query.conditions:
        given = torch.tensor([[column]]), torch.tensor([[operator]])
        symbols = [each.symbol for each in Operator]
        chart = _chart(f"Operator, given {names[column]}", symbols, scorer.where_operator(given[0])[0, 0], [operator])
        del chart.bars[Operator.PLACEHOLDER]  # never predicted
        charts.append(chart)
        if operator in VALUELESS or not isinstance(value, Value):
            continue
        starts, ends = scorer.where_value(*given)[0, 0].exp().T.tolist()
        values.append(HeatMap(f"{names[column]} {operator.symbol} {value}", [("start", starts), ("end", ends)]))
    charts += _optional_charts(scorer, query, prediction.candidates[0].spans)
    attention = {"encoder": scorer.encoder_attention, **{slot: scorer.attention(slot) for slot in slots}}
    engine = engine_for(example.table)
    from nl2sql_kit.pages import render  # slow to import, and `ask` needs no page

    page = render(
        "explanation.html",
        answer=answer,
        question=list(_highlighted(example.question, prediction.candidates[0].spans)),
        tokens=[example.question[start:end] for start, end in scorer.offsets[0]],
        hidden_columns=hidden_columns(table),
        charts=charts,
        values=values,
        candidates=[
            (_sql(engine, each.query), each.probability, each.evidence)
            for each in prediction.candidates[:_CANDIDATES_SHOWN]
        ],
        attention=[_heat_map(part, weights[0], names) for part, weights in attention.items() if weights is not None],
        without_attention=[slot for slot in slots if attention[slot] is None],
    )
    return Explanation(answer, page)


def _optional_charts(scorer: Scorer, query: Query, spans: Sequence[Span]) -> Iterator[Chart]:
    """Each optional slot's likeliest choices, also where the query had no use for the slot."""
    context = replace(scorer.context(0), spans=[span if span.end else None for span in spans])
    for name in scorer.optional_slots:
        slot = SLOTS[name]
        made = list(slot.label(query, context)) if slot.applies(query) else None
        bars = [
            (slot.describe(choice, context) if slot.describe else str(choice), math.exp(score), list(choice) == made)
            for score, choice in scorer.best_choices(name, 0, query, context)[:_CHOICES_SHOWN]
        ]
        title = name.replace("_", " ").capitalize()
        yield Chart(title if made is not None else f"{title} (not used)", bars)


def _chart(title: str, labels: Sequence[str], log_probabilities: Tensor, chosen: Collection[int]) -> Chart:
    return Chart(
        title, [(labels[index], each, index in chosen) for index, each in enumerate(log_probabilities.exp().tolist())]
    )


def _heat_map(title: str, weights: Tensor, names: list[str]) -> HeatMap:
    return HeatMap(
        title, list(zip(names if len(weights) == len(names) else ["question"], weights.tolist(), strict=False))
    )


def _highlighted(question: str, spans: Sequence[Span]) -> Iterator[tuple[str, bool]]:
    position = 0
    for start, end in sorted(span for span in spans if span.end):
        yield question[position:start], False
        yield question[max(position, start) : end], True
        position = max(position, end)
    yield question[position:], False


def _sql(engine: Engine, query: Query) -> str:
    if query.declined:
        return f"(no answer: {query.declined})"
    try:
        return engine.sql(query)
    except QueryError as error:
        return f"{query.to_json()}: {error}"
