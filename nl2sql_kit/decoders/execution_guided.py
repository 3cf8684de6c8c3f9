"""SQLova's execution-guided beam, with the paper's search and pruning."""

import math
from collections.abc import Sequence

import torch
from pydantic import PositiveInt

from nl2sql_kit import registry
from nl2sql_kit.decoders.base import Candidate, Decoder, Prediction
from nl2sql_kit.decoders.scorer import IMPOSSIBLE, Scorer
from nl2sql_kit.errors import QueryError
from nl2sql_kit.heads.base import of_columns
from nl2sql_kit.sql.engine import Engine
from nl2sql_kit.sql.query import MAX_CONDITIONS, Aggregate, Condition, Operator, Query
from nl2sql_kit.text.spans import Span

Scored = tuple[float, Condition, Span]


@registry.decoder.register("execution_guided")
class ExecutionGuidedDecoder(Decoder):
    """SQLova's beam: runs the likeliest conditions one at a time, and drops those that return nothing."""

    def __init__(self, *, beam_size: PositiveInt = 4) -> None:
        self.beam_size = beam_size

    def decode(self, scorer: Scorer, engines: Sequence[Engine]) -> list[Prediction]:
        columns, pairs = scorer.best_selections(self.beam_size)  # pairs: [batch, beam, aggregates]
        legal = of_columns(scorer.legal_aggregates, columns)
        select_scores, best = pairs.masked_fill(~legal, -torch.inf).flatten(1).max(-1)  # [batch]
        predictions = []
        for index, (beam, numbers) in enumerate(zip(self._beams(scorer), scorer.where_number().tolist(), strict=True)):
            rank, aggregate = divmod(int(best[index]), len(Aggregate))
            selection = Query(int(columns[index, rank]), Aggregate(aggregate))
            predictions.append(_prune(selection, float(select_scores[index]), beam, numbers, engines[index]))
        return predictions

    def _beams(self, scorer: Scorer) -> list[list[Scored]]:
        """Each question's best single conditions, best first."""
        columns, operators, column_scores, operator_scores = scorer.best_conditions(MAX_CONDITIONS)
        values = scorer.where_value(columns, operators)  # [batch, pairs, question tokens, 2]
        ends = min(math.ceil(math.sqrt(self.beam_size)), values.shape[2])
        end_scores, tokens = values.topk(ends, dim=2)  # [batch, pairs, ends, 2]
        firsts, lasts = torch.broadcast_tensors(tokens[..., :1], tokens[..., None, :, 1])
        scores = (column_scores + operator_scores)[..., None, None] + end_scores[..., :1] + end_scores[..., None, :, 1]
        scores = scores.masked_fill(lasts < firsts, IMPOSSIBLE).flatten(1)  # [batch, pairs * ends * ends]
        # A narrow beam must not cap the number of conditions.
        scores, kept = scores.topk(min(max(self.beam_size, MAX_CONDITIONS), scores.shape[1]))
        pairs = kept // ends**2
        parts = [each.gather(1, pairs) for each in (columns, operators)]
        parts += [each.flatten(1).gather(1, kept) for each in (firsts, lasts)]
        beams: list[list[Scored]] = [[] for _ in scorer.questions]
        for index, choices in enumerate(torch.stack(parts, dim=-1).tolist()):
            for score, (column, operator, first, last) in zip(scores[index].tolist(), choices, strict=True):
                if score > IMPOSSIBLE:
                    span = scorer.span(index, first, last)
                    condition = Condition(column, Operator(operator), span.cut(scorer.questions[index]))
                    beams[index].append((score, condition, span))
        return beams


def _prune(
    selection: Query, select_score: float, beam: list[Scored], numbers: list[float], engine: Engine
) -> Prediction:
    trials, survivors = [], []
    for score, condition, span in beam:
        trial = Query(selection.select_column, selection.aggregate, (condition,))
        try:
            # As in the paper the aggregate stays on, so a COUNT of 0 is not an empty result.
            kept = bool(engine.execute(trial))
            evidence = "alone it returns a result: kept" if kept else "alone it returns nothing: dropped"
        except QueryError as error:
            kept, evidence = False, f"dropped: {error}"
        trials.append(Candidate(trial, math.exp(select_score + numbers[1] + score), (span,), evidence))
        if kept:
            survivors.append((score, condition, span))
    # The paper weighs each count by its last condition's score alone, not by the product.
    weights = [0.0, *(score for score, _, _ in survivors[:MAX_CONDITIONS])]
    count = max(range(len(weights)), key=lambda count: numbers[count] + weights[count])
    chosen = sorted(survivors[:count], key=lambda survivor: survivor[1].column)
    query = Query(selection.select_column, selection.aggregate, tuple(condition for _, condition, _ in chosen))
    probability = math.exp(select_score + numbers[count] + sum(weights[: count + 1]))
    best = Candidate(query, probability, tuple(span for _, _, span in chosen), "built from the conditions kept")
    return Prediction.of(best, *(trial for trial in trials if trial.query != query))
