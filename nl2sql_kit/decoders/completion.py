"""Filling the optional slots of queries whose first six are chosen. Any decoder's queries can be completed."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from nl2sql_kit.decoders.base import Candidate, Prediction
from nl2sql_kit.decoders.scorer import MARGIN, Scorer
from nl2sql_kit.errors import QueryError
from nl2sql_kit.slots import SLOTS, Context, Slot
from nl2sql_kit.sql.engine import Engine
from nl2sql_kit.sql.query import Query


class Draft(NamedTuple):
    score: float  # a log-probability
    query: Query
    context: Context
    origin: int = 0  # which of a decoder's own queries it grew from


def completed(scorer: Scorer, example: int, drafts: Sequence[Draft], slots: Sequence[str], width: int) -> list[Draft]:
    """A beam over the slots, in order. Only legal queries are ever in it, and the best comes first."""
    beam = [draft._replace(query=_with_rows(draft)) for draft in drafts]
    for slot in slots:
        merged: dict[tuple[Query, str], Draft] = {}
        grown = (new for draft in beam for new in islice(_grown(scorer, example, draft, SLOTS[slot]), width))
        for draft in sorted(grown, key=lambda each: -each.score):
            # Choices that differ can spell one query, as when either of two items is taken for the first.
            key = (draft.query, repr(draft.query.extra))
            twin = merged.get(key)
            merged[key] = twin._replace(score=float(np.logaddexp(twin.score, draft.score))) if twin else draft
        ranked = sorted(merged.values(), key=lambda each: -each.score)[:width]
        # If none of the head's likelier choices is legal, the slot stays empty and the score shows the doubt.
        beam = ranked or [draft._replace(score=draft.score - MARGIN) for draft in beam]
    return beam


def _with_rows(draft: Draft) -> Query:
    return replace(draft.query, select_column=draft.context.column(draft.query.select_column))


def _grown(scorer: Scorer, example: int, draft: Draft, slot: Slot) -> Iterator[Draft]:
    if slot.write is None or not slot.applies(draft.query):
        yield draft
        return
    floor = -math.inf
    for score, choice in scorer.best_choices(slot.name, example, draft.query, draft.context):
        if score < floor:
            return
        if query := slot.write(draft.query, choice, draft.context):
            floor = max(floor, score - MARGIN)
            yield draft._replace(score=draft.score + score, query=query)


def with_optional_slots(scorer: Scorer, example: int, prediction: Prediction, engine: Engine) -> Prediction:
    """The prediction of a decoder that knows only the six, with each further slot's likeliest legal choice."""
    chosen = prediction.candidates[0]
    spans = chosen.spans if len(chosen.spans) == len(chosen.query.conditions) else [None] * len(chosen.query.conditions)
    start = Draft(0.0, chosen.query, replace(scorer.context(example), spans=spans))
    (best,) = completed(scorer, example, [start], scorer.optional_slots, width=1)
    query, share = best.query, math.exp(best.score)
    if scorer.grounds_values and not _is_legal(query, engine):
        query, share = replace(query, conditions=()), 0.0
    whole = Candidate(query, chosen.probability * share, chosen.spans if query.conditions else (), chosen.evidence)
    return Prediction([whole], prediction.confidence * share)


def _is_legal(query: Query, engine: Engine) -> bool:
    try:
        engine.rows(query.conditions)
    except QueryError:
        return False
    return True
