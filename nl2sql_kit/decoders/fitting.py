"""Fitting the `joint` decoder's penalties and its confidence, on held-out questions."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from nl2sql_kit.decoders.scorer import IMPOSSIBLE
from nl2sql_kit.decoders.search import Hypothesis

_PRIOR = 1.0  # pulls fitted values towards the unfitted ones, which matters when few questions are held out


def fit_penalties(searched: list[list[Hypothesis]], is_gold: list[list[bool]], start: Sequence[float]) -> list[float]:
    """The penalties under which the hypotheses that agree with gold are likeliest."""

    def padded(rows: list[list[Any]], padding: float = 0) -> Tensor:
        return pad_sequence([torch.tensor(row, dtype=torch.float64) for row in rows], True, padding)

    right = padded(is_gold)  # [questions, hypotheses]
    reachable = right.any(-1)
    scores = padded([[each.score for each in found] for found in searched], IMPOSSIBLE)[reachable]
    evidence = padded([[each.counts for each in found] for found in searched])[reachable]
    wrong = IMPOSSIBLE * (1 - right[reachable])

    def loss(penalties: Tensor) -> Tensor:
        return -((scores - evidence @ penalties).log_softmax(-1) + wrong).logsumexp(-1).sum()

    return [max(penalty, 0.0) for penalty in _minimise(loss, start)]


def fit_calibration(signs: Sequence[Sequence[float]], right: Sequence[bool], start: Sequence[float]) -> list[float]:
    """Platt scaling: a weight for each sign, towards the chance that the answer is right."""
    inputs, targets = torch.tensor(signs, dtype=torch.float64), torch.tensor(right, dtype=torch.float64)

    def loss(weights: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(inputs @ weights, targets, reduction="sum")

    return _minimise(loss, start)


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
