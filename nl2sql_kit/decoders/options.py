"""The single conditions from which the `joint` decoder builds queries, each already run."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from nl2sql_kit.decoders.scorer import IMPOSSIBLE, MARGIN, Scorer, best_spans
from nl2sql_kit.errors import QueryError
from nl2sql_kit.heads.base import of_columns
from nl2sql_kit.sql.engine import Engine
from nl2sql_kit.sql.query import ORDERINGS, PATTERNS, Condition, Operator
from nl2sql_kit.tables.cell_index import Closeness, Match, find_matches
from nl2sql_kit.text.spans import Span

_COLUMNS, _SPANS = 5, 3

Choice = tuple[int, ...]  # a pair of column and operator, by its position; the first token; the last token


class Option(NamedTuple):
    score: float
    condition: Condition
    span: Span
    rows: int  # a set of rows, one bit each
    misplaced: bool  # an equality that matches no row, although its words name a cell elsewhere
    absent: bool  # any other equality that matches no row
    has_two_ends: bool = False  # its words are a decade, and so may give another condition the other bound


def as_bits(rows: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(rows).tobytes())


def scored_pairs(scorer: Scorer) -> tuple[Tensor, Tensor, Tensor]:
    """The likeliest columns, each with each operator, and the pairs' scores. All are [batch, pairs]."""
    columns, operators, column_scores, operator_scores = scorer.best_conditions(_COLUMNS)
    legal = of_columns(scorer.legal_operators, columns).gather(2, operators[..., None])[..., 0]
    return columns, operators, (column_scores + operator_scores).masked_fill(~legal, IMPOSSIBLE)


def best_options(scorer: Scorer, engines: Sequence[Engine], limit: int) -> Iterator[list[Option]]:
    """For each question, up to `limit` conditions, best first."""
    columns, operators, pair_scores = scored_pairs(scorer)  # [batch, pairs]
    values = scorer.where_value(columns, operators)  # [batch, pairs, question tokens, 2]
    # With the pair's score added to each start, a start plus an end is a whole condition's score.
    values[..., 0] += pair_scores[..., None]
    span_scores, firsts, lasts = best_spans(values, _SPANS)  # [batch, pairs, spans]
    scores, kept = span_scores.flatten(1).topk(min(2 * limit, span_scores[0].numel()))
    parts = [kept // span_scores.shape[2], firsts.flatten(1).gather(1, kept), lasts.flatten(1).gather(1, kept)]
    choices, all_pairs = np.stack(parts, axis=-1).tolist(), np.stack([columns, operators], axis=-1).tolist()

    for index, (question, engine, pairs) in enumerate(zip(scorer.questions, engines, all_pairs, strict=True)):
        matches = find_matches(question, engine.table)
        found = dict(zip(map(tuple, choices[index]), scores[index].tolist(), strict=True))
        found |= matched_cells(matches, pairs, scorer.offsets[index], values[index].numpy())
        options: list[Option] = []
        for (pair, first, last), score in sorted(found.items(), key=lambda item: -item[1]):
            if len(options) == limit or score < (options[0].score - MARGIN if options else IMPOSSIBLE / 2):
                break
            (column, operator), span = pairs[pair], scorer.span(index, first, last)
            if option := executed(
                score, Condition(column, Operator(operator), span.cut(question)), span, matches, engine
            ):
                options.append(option)
        yield options


def matched_cells(
    matches: list[Match], pairs: list[list[int]], offsets: list[list[int]], values: Any
) -> dict[Choice, float]:
    """Equalities with the cells that the question mentions, which the span head may have overlooked."""
    starts = {start: token for token, (start, end) in reversed(list(enumerate(offsets))) if end}
    ends = {end: token for token, (_, end) in enumerate(offsets)}
    found: dict[Choice, float] = {}
    for column, (start, end), _, _ in matches:
        if [column, Operator.EQUAL] in pairs and start in starts and end in ends:
            pair, first, last = pairs.index([column, Operator.EQUAL]), starts[start], ends[end]
            found[pair, first, last] = float(values[pair, first, 0] + values[pair, last, 1])
    return found


def executed(score: float, condition: Condition, span: Span, matches: list[Match], engine: Engine) -> Option | None:
    column = engine.columns[condition.column]
    own = next((match for match in matches if match.span == span and match.column == condition.column), None)
    # A near miss is judged by the cell that it stands for.
    is_near_miss = own and column.kind == "text" and condition.operator not in PATTERNS
    run = condition._replace(value=own.cell) if own and is_near_miss else condition
    try:
        rows = as_bits(engine.rows([run]))
    except QueryError:
        if column.kind == "number":
            return None  # words are not numbers
        if column.holds_dates and condition.operator in ORDERINGS:  # only its year or its order is open
            return Option(score, condition, span, as_bits(column.filled), False, False)
        rows = 0
    unmatched = not rows and condition.operator == Operator.EQUAL
    elsewhere = unmatched and any(each.closeness != Closeness.PARTIAL and each.span.contains(span) for each in matches)
    return Option(score, condition, span, rows, elsewhere, unmatched and not elsewhere)
