"""Single conditions for people's questions, whose values are grounded and need not be words of the question."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from nl2sql_kit.decoders.options import Option, executed, matched_cells, scored_pairs
from nl2sql_kit.decoders.scorer import IMPOSSIBLE, MARGIN, Scorer, best_spans
from nl2sql_kit.slots.filtering import Source, sourced
from nl2sql_kit.sql.engine import Engine
from nl2sql_kit.sql.query import VALUELESS, Condition, Operator
from nl2sql_kit.tables.cell_index import find_matches
from nl2sql_kit.text.spans import Span

_SPANS = 6  # a list of three values needs more than WikiSQL's single ones
_PROPOSALS = 40
_NOWHERE = Span(0, 0)

Proposal = tuple[int, int, Span]  # a pair of column and operator, by its position; a source; the words, if any


def best_sourced_options(scorer: Scorer, engines: Sequence[Engine], limit: int) -> Iterator[list[Option]]:
    """For each question, up to `limit` conditions, best first."""
    columns, operators, pair_scores = scored_pairs(scorer)  # [batch, pairs]
    has_no_value = torch.isin(operators, torch.tensor(VALUELESS))
    sources = scorer.where_source(columns, operators) + pair_scores[..., None]  # [batch, pairs, sources]
    values = scorer.where_value(columns, operators)  # [batch, pairs, question tokens, 2]
    values[..., 0] += sources[..., Source.WORDS, None].masked_fill(has_no_value[..., None], IMPOSSIBLE)
    span_scores, firsts, lasts = best_spans(values, _SPANS)  # [batch, pairs, spans]
    # From here on, the place of the source WORDS holds the conditions that have no value at all.
    sources = sources.masked_fill(has_no_value[..., None], IMPOSSIBLE)
    sources[..., Source.WORDS] = pair_scores.masked_fill(~has_no_value, IMPOSSIBLE)

    for index, (question, engine) in enumerate(zip(scorer.questions, engines, strict=True)):
        pairs, matches = (
            np.stack([columns[index], operators[index]], axis=-1).tolist(),
            find_matches(question, engine.table),
        )
        proposals: dict[Proposal, float] = {
            (pair, source, _NOWHERE): score for score, pair, source in _best_entries(sources[index])
        }
        spelled = matched_cells(matches, pairs, scorer.offsets[index], values[index].numpy())
        for score, pair, rank in _best_entries(span_scores[index]):
            spelled[pair, int(firsts[index, pair, rank]), int(lasts[index, pair, rank])] = score
        for (pair, first, last), score in spelled.items():
            proposals[pair, Source.WORDS, scorer.span(index, first, last)] = score
        found = _grounded(proposals, pairs, scorer, index)
        options = (executed(score, condition, span, matches, engine) for score, condition, span in found[:limit])
        decade_at = scorer.context(index).grounder.decade_at
        yield [
            each._replace(has_two_ends=bool(decade_at(each.condition.column, each.span))) for each in options if each
        ]


def _best_entries(scores: torch.Tensor) -> list[tuple[float, int, int]]:
    """Of a matrix: each entry's score, row and column."""
    best, positions = scores.flatten().topk(min(_PROPOSALS, scores.numel()))
    return [(score, *divmod(at, scores.shape[1])) for score, at in zip(best.tolist(), positions.tolist(), strict=True)]


def _grounded(
    proposals: dict[Proposal, float], pairs: list[list[int]], scorer: Scorer, example: int
) -> list[tuple[float, Condition, Span]]:
    """Best first. Proposals that come to one condition, such as "$5" and "5", pool their probability."""
    found: dict[Condition, tuple[float, Span]] = {}
    floor = IMPOSSIBLE / 2
    for (pair, source, span), score in sorted(proposals.items(), key=lambda item: -item[1]):
        if score < floor:
            break
        column, operator = pairs[pair]
        if condition := sourced(column, Operator(operator), source, span, scorer.context(example)):
            floor = max(floor, score - MARGIN)
            pooled, best_span = found.get(condition, (-np.inf, span))
            found[condition] = float(np.logaddexp(pooled, score)), best_span
    return sorted(((score, condition, span) for condition, (score, span) in found.items()), key=lambda each: -each[0])
