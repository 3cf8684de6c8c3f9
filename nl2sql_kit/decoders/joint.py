"""A decoder that ranks whole queries, with execution as evidence and a calibrated confidence."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from operator import mul
from typing import Annotated, Any, ClassVar

import torch
from pydantic import Field, PositiveInt
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from nl2sql_kit import registry
from nl2sql_kit.data.example import Example
from nl2sql_kit.decoders.base import Candidate, Decoder, Prediction
from nl2sql_kit.decoders.scorer import IMPOSSIBLE, Scorer
from nl2sql_kit.decoders.search import Evidence, Hypothesis, search
from nl2sql_kit.evaluation.scores import condition_keys, judge_all
from nl2sql_kit.sql.engine import Engine
from nl2sql_kit.sql.query import Query

_UNFITTED_CALIBRATION = (1.0, 0.0)
_PRIOR = 1.0  # pulls fitted values towards the unfitted ones, which matters when few questions are held out

Ranking = list[tuple[float, Hypothesis]]  # each with its probability, the chosen one first


@registry.decoder.register("joint")
class JointDecoder(Decoder):
    """Searches whole queries and runs each conjunction. An empty result counts against a query, but never bars it."""

    # The penalties, in nats, in the order of `Hypothesis.counts`. Fitting starts from these.
    unfitted: ClassVar[Mapping[str, float]] = dict(zip(Evidence._fields, (2.0, 1.0, 1.0, 3.0), strict=True))

    def __init__(self, *, conditions: Annotated[int, Field(ge=4, le=16)] = 9, alternatives: PositiveInt = 4) -> None:
        self.conditions, self.alternatives = conditions, alternatives
        self.penalties: Sequence[float] = list(self.unfitted.values())
        self.calibration: Sequence[float] = _UNFITTED_CALIBRATION

    def decode(self, scorer: Scorer, engines: Sequence[Engine]) -> list[Prediction]:
        predictions = []
        for hypotheses in self._search(scorer, engines):
            ranked = self._ranked(hypotheses)
            candidates = [
                Candidate(each.query, probability, tuple(option.span for option in each.options), _describe(each))
                for probability, each in ranked[: 1 + self.alternatives]
            ]
            slope, intercept = self.calibration
            predictions.append(Prediction(candidates, 1 / (1 + math.exp(-slope * _log_odds(ranked) - intercept))))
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
        examples: list[Example] = []
        for scorer, engines, golds in batches:
            searched += self._search(scorer, engines)
            examples += map(Example, scorer.questions, scorer.tables, golds)
        self.penalties = _fit_penalties(searched, examples, list(self.unfitted.values()))
        rankings = [self._ranked(hypotheses) for hypotheses in searched]
        verdicts = judge_all(examples, [ranked[0][1].query for ranked in rankings])
        self.calibration = _fit_calibration(list(map(_log_odds, rankings)), [verdict.ex for verdict in verdicts])
        return {
            "penalties": dict(zip(self.unfitted, self.penalties, strict=True)),
            "calibration": dict(zip(("slope", "intercept"), self.calibration, strict=True)),
        }

    def load(self, fitted: dict[str, Any]) -> None:
        self.penalties = [fitted["penalties"][name] for name in self.unfitted]
        self.calibration = fitted["calibration"]["slope"], fitted["calibration"]["intercept"]


def _log_odds(ranked: Ranking) -> float:
    """Of the best query's answer: rivals that give the same answer are on its side."""
    key = ranked[0][1].answer_key
    doubt = sum(probability for probability, each in ranked if each.answer_key != key)
    return math.log((1 - doubt + 1e-4) / (doubt + 1e-4))


def _fit_penalties(searched: list[list[Hypothesis]], examples: list[Example], start: list[float]) -> list[float]:
    """The penalties under which the gold select column and conditions are likeliest."""

    def key(query: Query) -> object:
        return query.select_column, set(condition_keys(query))

    def padded(rows: list[list[Any]], padding: float = 0) -> Tensor:
        return pad_sequence([torch.tensor(row, dtype=torch.float64) for row in rows], True, padding)

    right = padded(
        [
            [key(each.query) == key(example.gold) for each in found]
            for found, example in zip(searched, examples, strict=True)
        ]
    )
    reachable = right.any(-1)
    scores = padded([[each.score for each in found] for found in searched], IMPOSSIBLE)[reachable]
    evidence = padded([[each.counts for each in found] for found in searched])[reachable]
    wrong = IMPOSSIBLE * (1 - right[reachable])  # [questions, hypotheses]

    def loss(penalties: Tensor) -> Tensor:
        return -((scores - evidence @ penalties).log_softmax(-1) + wrong).logsumexp(-1).sum()

    return [max(penalty, 0.0) for penalty in _minimise(loss, start)]


def _fit_calibration(log_odds: list[float], right: list[bool]) -> list[float]:
    """Platt scaling, towards the chance that the answer is right."""
    inputs, targets = torch.tensor([log_odds, right], dtype=torch.float64)

    def loss(line: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(line[0] * inputs + line[1], targets, reduction="sum")

    return _minimise(loss, _UNFITTED_CALIBRATION)


@torch.enable_grad()
def _minimise(loss: Callable[[Tensor], Tensor], start: Sequence[float]) -> list[float]:
    prior = torch.tensor(start, dtype=torch.float64)
    values = prior.clone().requires_grad_()
    optimizer = torch.optim.LBFGS([values], max_iter=100, line_search_fn="strong_wolfe")

    def step() -> Tensor:
        optimizer.zero_grad()
        total = loss(values) + _PRIOR * (values - prior).square().sum()
        total.backward()
        return total

    optimizer.step(step)
    return [round(value, 4) for value in values.tolist()]


def _describe(hypothesis: Hypothesis) -> str:
    count, evidence = hypothesis.rows.bit_count(), hypothesis.evidence
    remarks = {
        "a value belongs to another column or cell": evidence.misplaced_values,
        "a value is not in its column": evidence.absent_values,
        "it selects a column that it also tests": evidence.selects_condition,
    }
    rows = "1 row matches" if count == 1 else f"{count or 'no'} rows match"
    return "; ".join([rows, *(remark for remark, found in remarks.items() if found)])
