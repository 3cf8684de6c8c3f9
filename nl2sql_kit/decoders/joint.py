"""A decoder that ranks whole queries, with execution as evidence and a calibrated confidence."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from operator import mul
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, PositiveInt

from nl2sql_kit import registry
from nl2sql_kit.data.example import Example
from nl2sql_kit.decoders.base import Candidate, Decoder, Prediction
from nl2sql_kit.decoders.fitting import fit_calibration, fit_penalties
from nl2sql_kit.decoders.scorer import MARGIN, Scorer
from nl2sql_kit.decoders.search import Evidence, Hypothesis, search
from nl2sql_kit.evaluation.verdicts import judge_all
from nl2sql_kit.sql.engine import Engine
from nl2sql_kit.sql.equality import identity
from nl2sql_kit.sql.query import Query
from nl2sql_kit.tables.table import Table
from nl2sql_kit.tables.views import TableView, whole

_UNFITTED_CALIBRATION = {"slope": 1.0, "intercept": 0.0, "coverage": 0.0}

Ranking = list[tuple[float, Hypothesis]]  # each with its probability, the chosen one first


@registry.decoder.register("joint")
class JointDecoder(Decoder):
    """Searches whole queries and runs each conjunction. An empty result counts against a query, but never bars it."""

    fills_optional_slots = True
    # The penalties, in nats, in the order of `Hypothesis.counts`. Fitting starts from these.
    unfitted: ClassVar[Mapping[str, float]] = dict(zip(Evidence._fields, (2.0, 1.0, 1.0, 3.0), strict=True))

    def __init__(self, *, conditions: Annotated[int, Field(ge=4, le=16)] = 9, alternatives: PositiveInt = 4) -> None:
        self.conditions, self.alternatives = conditions, alternatives
        self.penalties: Sequence[float] = list(self.unfitted.values())
        self.calibration = _UNFITTED_CALIBRATION

    def decode(self, scorer: Scorer, engines: Sequence[Engine]) -> list[Prediction]:
        predictions = []
        for hypotheses in self._search(scorer, engines):
            ranked = self._ranked(hypotheses)
            candidates = [
                Candidate(each.query, probability, tuple(option.span for option in each.options), _describe(each))
                for probability, each in ranked[: 1 + self.alternatives]
            ]
            log_odds = sum(map(mul, self.calibration.values(), _signs(ranked)))
            predictions.append(Prediction(candidates, 1 / (1 + math.exp(-log_odds))))
        return predictions

    def _search(self, scorer: Scorer, engines: Sequence[Engine]) -> Iterator[list[Hypothesis]]:
        return search(scorer, engines, self.conditions)

    def _ranked(self, hypotheses: list[Hypothesis]) -> Ranking:
        scores = [each.score - sum(map(mul, self.penalties, each.counts)) for each in hypotheses]
        top = max(scores)
        weights = [math.exp(score - top) for score in scores]
        total = sum(weights)
        return sorted(zip((weight / total for weight in weights), hypotheses, strict=True), key=lambda pair: -pair[0])

    def fit(self, batches: Iterable[tuple[Scorer, Sequence[Engine], Sequence[Query]]]) -> dict[str, Any]:
        searched: list[list[Hypothesis]] = []
        is_gold: list[list[bool]] = []
        examples: list[Example] = []
        tables: list[Table] = []
        for scorer, engines, golds in batches:
            for found, question, table, gold in zip(
                self._search(scorer, engines), scorer.questions, scorer.tables, golds, strict=True
            ):
                searched.append(found)
                is_gold.append([_is_gold(each.query, gold, scorer) for each in found])
                examples.append(Example(question, whole(table), _on_whole_table(gold, table)))
                tables.append(table)
        self.penalties = fit_penalties(searched, is_gold, list(self.unfitted.values()))
        rankings = [self._ranked(hypotheses) for hypotheses in searched]
        chosen = [_on_whole_table(ranked[0][1].query, table) for ranked, table in zip(rankings, tables, strict=True)]
        right = [verdict.ex for verdict in judge_all(examples, chosen)]
        weights = fit_calibration(list(map(_signs, rankings)), right, list(_UNFITTED_CALIBRATION.values()))
        self.calibration = dict(zip(_UNFITTED_CALIBRATION, weights, strict=True))
        return {"penalties": dict(zip(self.unfitted, self.penalties, strict=True)), "calibration": self.calibration}

    def load(self, fitted: dict[str, Any]) -> None:
        self.penalties = [fitted["penalties"][name] for name in self.unfitted]
        self.calibration = _UNFITTED_CALIBRATION | fitted["calibration"]


def _signs(ranked: Ranking) -> tuple[float, float, float]:
    """What the confidence is made from, in the order of the calibration's weights."""
    # Heads that wanted something illegal, or contradicted each other, leave little probability on all that was found.
    is_wide = ranked[0][1].whole is not None
    coverage = min(0.0, float(np.logaddexp.reduce([each.score for _, each in ranked]))) if is_wide else 0.0
    return _log_odds(ranked), 1.0, max(coverage, -MARGIN)


def _log_odds(ranked: Ranking) -> float:
    """Of the best query's answer: rivals that give the same answer are on its side."""
    key = ranked[0][1].answer_key
    doubt = sum(probability for probability, each in ranked if each.answer_key != key)
    return math.log((1 - doubt + 1e-4) / (doubt + 1e-4))


def _is_gold(query: Query, gold: Query, scorer: Scorer) -> bool:
    if not scorer.grounds_values:  # WikiSQL's aggregates are too often arbitrary to learn from
        query = replace(query, aggregate=gold.aggregate)
    return identity(query) == identity(gold)


def _on_whole_table(query: Query, table: Table) -> Query:
    return query.renumbered(table.chosen) if isinstance(table, TableView) else query


def _describe(hypothesis: Hypothesis) -> str:
    count, evidence = hypothesis.rows.bit_count(), hypothesis.evidence
    remarks = {
        "a value belongs to another column or cell": evidence.misplaced_values,
        "a value is not in its column": evidence.absent_values,
        "it selects a column that it also tests": evidence.selects_condition,
    }
    rows = "1 row matches" if count == 1 else f"{count or 'no'} rows match"
    return "; ".join([rows, *(remark for remark, found in remarks.items() if found)])
