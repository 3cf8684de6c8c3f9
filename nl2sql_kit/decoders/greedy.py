"""The likeliest choice for each slot in turn."""

import math
from collections.abc import Sequence

import torch

from nl2sql_kit import registry
from nl2sql_kit.decoders.base import Candidate, Decoder, Prediction
from nl2sql_kit.decoders.scorer import Scorer, best_spans
from nl2sql_kit.heads.base import of_columns
from nl2sql_kit.sql.engine import Engine
from nl2sql_kit.sql.query import MAX_CONDITIONS, Aggregate, Condition, Operator, Query


@registry.decoder.register("greedy")
class GreedyDecoder(Decoder):
    """Each slot's likeliest legal choice in turn. It runs no query."""

    def decode(self, scorer: Scorer, engines: Sequence[Engine]) -> list[Prediction]:
        select_scores, selected = scorer.select_column().max(-1)  # [batch]
        legal = of_columns(scorer.legal_aggregates, selected)
        aggregate_scores, aggregates = scorer.aggregation(selected).masked_fill(~legal, -torch.inf).max(-1)

        numbers, widths = scorer.where_number(), torch.tensor(scorer.widths)
        too_many = torch.arange(numbers.shape[1]) > widths[:, None]
        count_scores, counts = numbers.masked_fill(too_many, -torch.inf).max(-1)  # [batch]

        where = scorer.where_column()
        column_scores, columns = where.topk(min(MAX_CONDITIONS, where.shape[1]))  # [batch, conditions]
        per_operator = scorer.where_operator(columns)
        legal = of_columns(scorer.legal_operators, columns)[..., : per_operator.shape[-1]]
        operator_scores, operators = per_operator.masked_fill(~legal, -torch.inf).max(-1)
        span_scores, firsts, lasts = (each[..., 0] for each in best_spans(scorer.where_value(columns, operators), 1))

        query_scores = (select_scores + aggregate_scores + count_scores).tolist()
        condition_scores = (column_scores + operator_scores + span_scores).tolist()
        choices = torch.stack([columns, operators, firsts, lasts], dim=-1).tolist()  # [batch, conditions, 4]
        predictions = []
        for index, (question, count) in enumerate(zip(scorer.questions, counts.tolist(), strict=True)):
            chosen = sorted(choices[index][:count])
            spans = tuple(scorer.span(index, first, last) for _, _, first, last in chosen)
            conditions = tuple(
                Condition(column, Operator(operator), span.cut(question))
                for (column, operator, _, _), span in zip(chosen, spans, strict=True)
            )
            query = Query(int(selected[index]), Aggregate(int(aggregates[index])), conditions)
            probability = math.exp(query_scores[index] + sum(condition_scores[index][:count]))
            predictions.append(Prediction.of(Candidate(query, probability, spans)))
        return predictions
