"""The `joint` decoder's search: whole queries, each with its score and what execution says of it."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import combinations
from operator import and_, or_
from typing import NamedTuple

import numpy as np

from nl2sql_kit.decoders.completion import Draft, completed
from nl2sql_kit.decoders.options import Option, as_bits, best_options
from nl2sql_kit.decoders.scorer import IMPOSSIBLE, MARGIN, Scorer
from nl2sql_kit.decoders.sourced_options import best_sourced_options
from nl2sql_kit.grounding.flags import is_no, is_yes
from nl2sql_kit.heads.base import of_columns
from nl2sql_kit.sql.engine import Engine
from nl2sql_kit.sql.equality import identity
from nl2sql_kit.sql.query import (
    LOWER_BOUNDS,
    MAX_CONDITIONS,
    ORDERINGS,
    UPPER_BOUNDS,
    Aggregate,
    Connective,
    Operator,
    Query,
)

_SELECT_COLUMNS, _SELECTIONS, _CLAUSES = 3, 4, 12
# Two conditions on one column split the operator head's probability, so each scores a half at best.
_SHARED_COLUMN_BONUS = float(np.log(4))
# Two values for one column and operator split the probability of the start, and that of the end.
_LISTED_VALUE_BONUS = float(np.log(16))
_WHOLE_QUERIES = 24


class Evidence(NamedTuple):
    """What is suspect about a query. Each count has a penalty, and none is a veto."""

    misplaced_values: int
    absent_values: int
    empty_result: int  # no row meets all the conditions, and neither of the above explains it
    selects_condition: int  # the answer would repeat a value that the question gives


class Hypothesis(NamedTuple):
    score: float
    evidence: Evidence
    select_column: int
    aggregate: int
    options: tuple[Option, ...]
    rows: int
    more_evidence: tuple[int, ...] = ()  # what a decoder adds to the search's own
    whole: Query | None = None  # with its optional slots filled, if the model has any

    @property
    def counts(self) -> tuple[int, ...]:
        return self.evidence + self.more_evidence

    @property
    def query(self) -> Query:
        conditions = tuple(each.condition for each in self.options)
        return self.whole or Query(self.select_column, Aggregate(self.aggregate), conditions)

    @property
    def answer_key(self) -> Hashable:
        """Equal for two hypotheses that are bound to give the same answer."""
        query = self.whole
        if query and query.declined:
            return "declined"
        if query and (query.more_items or query.group or query.order or query.limit or query.counts_a_column):
            return identity(replace(query, conditions=(), connective=Connective.AND)), self.rows
        if self.aggregate == Aggregate.COUNT:
            return -1, self.aggregate, self.rows.bit_count()
        if not self.rows:
            return -1, self.aggregate != Aggregate.NONE, -1
        # The maximum, minimum, sum and average of one row are that row's cell.
        return self.select_column, self.aggregate if self.rows.bit_count() > 1 else Aggregate.NONE, self.rows


def search(scorer: Scorer, engines: Sequence[Engine], conditions: int) -> Iterator[list[Hypothesis]]:
    """Each question's hypotheses, built from its best `conditions` single conditions."""
    columns, pairs = scorer.best_selections(_SELECT_COLUMNS)
    pairs = pairs.masked_fill(~of_columns(scorer.legal_aggregates, columns), IMPOSSIBLE)
    scores, best = pairs.flatten(1).topk(_SELECTIONS)  # [batch, selections]
    selected, aggregates = columns.gather(1, best // len(Aggregate)).tolist(), (best % len(Aggregate)).tolist()
    rows = zip(scores.tolist(), selected, aggregates, scorer.where_number().tolist(), strict=True)
    all_options = (best_sourced_options if scorer.for_people else best_options)(scorer, engines, conditions)
    for index, (engine, options, (*selections, numbers)) in enumerate(zip(engines, all_options, rows, strict=True)):
        clauses = _clauses(options, numbers, len(engine.table.rows), "where_connective" in scorer.optional_slots)
        hypotheses = [
            Hypothesis(score + clause_score, _evidence(column, chosen, kept, scorer), column, aggregate, chosen, kept)
            for score, column, aggregate in zip(*selections, strict=True)
            if score > selections[0][0] - MARGIN
            for clause_score, chosen, kept in clauses
        ]
        yield _with_optional_slots(hypotheses, scorer, index) if scorer.optional_slots else hypotheses


def _with_optional_slots(hypotheses: list[Hypothesis], scorer: Scorer, example: int) -> list[Hypothesis]:
    context = scorer.context(example)
    drafts = [
        Draft(each.score, each.query, replace(context, spans=[option.span for option in each.options]), position)
        for position, each in enumerate(hypotheses)
    ]
    slots = [slot for slot in scorer.optional_slots if slot != "where_source"]  # the options have chosen that
    found = []
    for score, query, _, origin in completed(scorer, example, drafts, slots, _WHOLE_QUERIES):
        options, rows = hypotheses[origin].options, hypotheses[origin].rows
        if query.connective != Connective.AND:
            rows = reduce(and_, (reduce(or_, (options[at].rows for at in listed)) for listed in query.alternatives))
        evidence = _evidence(query.select_column, options, rows, scorer)
        if query.more_items or query.is_aggregated or query.connective != Connective.AND:
            evidence = evidence._replace(selects_condition=0)  # the answer then says more than the question did
        found.append(Hypothesis(score, evidence, query.select_column, query.aggregate, options, rows, whole=query))
    return found


def _clauses(
    options: list[Option], numbers: list[float], row_count: int, has_or: bool
) -> list[tuple[float, tuple[Option, ...], int]]:
    """The best sets of conditions that can stand together, each with its score and its rows."""
    every_row = as_bits(np.ones(row_count, dtype=bool))
    level: list[tuple[float, tuple[int, ...], int]] = [(0.0, (), every_row)]
    clauses = [(numbers[0], *level[0][1:])]
    pairs = combinations(range(len(options)), 2)
    gains = {(first, second): _pair_gain(options[first], options[second], has_or) for first, second in pairs}
    for count in range(1, MAX_CONDITIONS + 1):
        level = [
            (score + options[new].score + gain, (*members, new), rows & options[new].rows)
            for score, members, rows in level
            for new in range(members[-1] + 1 if members else 0, len(options))
            if (gain := sum(gains[member, new] for member in members)) >= 0
        ]
        clauses += [(score + numbers[count], members, rows) for score, members, rows in level]
    clauses.sort(key=lambda clause: -clause[0])
    return [
        (score, tuple(sorted((options[member] for member in members), key=lambda each: each.condition[:2])), rows)
        for score, members, rows in clauses[:_CLAUSES]
        if score > clauses[0][0] - 1.5 * MARGIN
    ]


def _pair_gain(first: Option, second: Option, has_or: bool) -> float:
    share_a_column = first.condition.column == second.condition.column
    operators = {first.condition.operator, second.condition.operator}
    if first.span.overlaps(second.span):
        are_its_ends = first.has_two_ends and second.has_two_ends and operators == {Operator.AT_LEAST, Operator.AT_MOST}
        return _SHARED_COLUMN_BONUS if share_a_column and are_its_ends else -np.inf
    if not share_a_column:
        return 0.0
    values = (first.condition.value, second.condition.value)
    if has_or and any(map(is_yes, values)) and any(map(is_no, values)) and not (first.span.end or second.span.end):
        return -np.inf  # "yes or no" is no condition
    if has_or and len(operators) == 1 and operators.isdisjoint(ORDERINGS):
        return _LISTED_VALUE_BONUS if first.span.end and second.span.end else _SHARED_COLUMN_BONUS
    is_range = not operators.isdisjoint(LOWER_BOUNDS) and not operators.isdisjoint(UPPER_BOUNDS)
    return _SHARED_COLUMN_BONUS if is_range or operators == {Operator.NOT_EQUAL} else -np.inf


def _evidence(select_column: int, options: tuple[Option, ...], rows: int, scorer: Scorer) -> Evidence:
    misplaced = absent = repeats = 0
    for option in options:
        misplaced += option.misplaced
        absent += option.absent
        # People do ask for "the average salary above 50,000"; WikiSQL never does.
        if option.condition.column == select_column:
            repeats |= option.condition.operator == Operator.EQUAL or not scorer.for_people
    return Evidence(misplaced, absent, int(not (rows or misplaced or absent)), repeats)
