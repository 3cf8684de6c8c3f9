"""Comparing systems question by question, over seeds."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any

import numpy as np

from nl2sql_kit.data.example import Example
from nl2sql_kit.errors import QueryError
from nl2sql_kit.evaluation.intervals import bootstrap_by_group
from nl2sql_kit.evaluation.scores import Verdict, condition_keys, judge_all
from nl2sql_kit.sql.query import SLOTS, Aggregate, Query

REPORT_FORMAT = 1
_EXAMPLES_KEPT = 50


@dataclass(frozen=True)
class Outcome:
    """One system's predictions, from one seed."""

    queries: Sequence[Query | QueryError]
    seed: int = 0
    parameters: int | None = None
    training_seconds: float | None = None
    prediction_seconds: float | None = None


class _System:
    def __init__(self, examples: Sequence[Example], outcomes: Sequence[Outcome]) -> None:
        self.outcomes = {outcome.seed: outcome for outcome in outcomes}
        self.verdicts = {outcome.seed: judge_all(examples, outcome.queries) for outcome in outcomes}

    def right(self, field: str, seeds: Sequence[int] | None = None) -> Any:
        """[seeds, examples]"""
        return np.array(
            [[getattr(each, field) for each in self.verdicts[seed]] for seed in seeds or self.verdicts], float
        )

    def mean_cost(self, field: str) -> float | None:
        costs = [getattr(outcome, field) for outcome in self.outcomes.values()]
        return None if None in costs else fmean(costs)


def compare_variants(
    examples: Sequence[Example],
    outcomes: Mapping[str, Sequence[Outcome]],
    base: str | None = None,
    against: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Each variant against the base, which is the first unless it is named."""
    systems = {name: _System(examples, found) for name, found in outcomes.items()}
    tables, variants = [example.table.id for example in examples], []
    for name, system in systems.items():
        reference = (against or {}).get(name, base or next(iter(systems)))
        shared = [seed for seed in system.outcomes if reference in systems and seed in systems[reference].outcomes]
        paired = reference != name and bool(shared)
        variant: dict[str, Any] = {
            "name": name,
            "seeds": list(system.outcomes),
            "against": reference if paired else None,
        }
        for metric in ("lf", "ex"):
            right = system.right(metric)
            variant[metric] = {
                "mean": float(right.mean()),
                "spread": stdev(right.mean(1).tolist()) if len(right) > 1 else None,
                "interval": bootstrap_by_group(right.mean(0), tables),
                "difference": _difference(
                    system.right(metric, shared) - systems[reference].right(metric, shared), tables
                )
                if paired
                else None,
            }
        variant["slots"] = {slot: float(system.right(slot).mean()) for slot in SLOTS}
        variant["gain_if_right"] = _gains(examples, system)
        variant |= {
            field: system.mean_cost(field) for field in ("parameters", "training_seconds", "prediction_seconds")
        }
        variant |= _changes(examples, system, systems[reference], shared) if paired else {"fixed": None, "broke": None}
        variants.append(variant)
    return {
        "format": REPORT_FORMAT,
        "examples": len(examples),
        "tables": len(set(tables)),
        "variants": variants,
        "failed": [],
    }


def _difference(gains: Any, tables: Sequence[str]) -> dict[str, Any]:
    low, high = bootstrap_by_group(gains.mean(0), tables)
    by_seed = gains.mean(1)
    # The interval covers the choice of tables, not of seeds, so support also needs every seed to agree.
    supported = (low > 0 and all(by_seed > 0)) or (high < 0 and all(by_seed < 0))
    return {
        "mean": float(gains.mean()),
        "interval": (low, high),
        "by_seed": by_seed.tolist(),
        "supported": bool(supported),
    }


def _gains(examples: Sequence[Example], system: _System) -> dict[str, float]:
    """The LF gained by making one slot always right, with every other choice left as it was predicted."""
    blamed = Counter(
        _only_wrong_slot(example.gold, query, verdict)
        for seed, outcome in system.outcomes.items()
        for example, query, verdict in zip(examples, outcome.queries, system.verdicts[seed], strict=True)
        if not verdict.lf and isinstance(query, Query)
    )
    return {slot: blamed[slot] / len(examples) / len(system.outcomes) for slot in SLOTS}


def _only_wrong_slot(gold: Query, predicted: Query, verdict: Verdict) -> str | None:
    if [verdict.select_column, verdict.aggregation, verdict.where].count(False) > 1:
        return None
    if verdict.where:
        return "aggregation" if verdict.select_column else "select_column"
    ours, theirs = set(condition_keys(predicted)), set(condition_keys(gold))
    if len(ours) != len(theirs):
        return "where_number" if ours < theirs or theirs < ours else None
    for part, slot in enumerate(("where_column", "where_operator", "where_value")):
        first, second = (Counter(key[:part] + key[part + 1 :] for key in keys) for keys in (ours, theirs))
        if first == second:
            return slot
    return None


def _changes(examples: Sequence[Example], system: _System, reference: _System, seeds: list[int]) -> dict[str, Any]:
    """The examples that went from wrong in most seeds to right in most, and the reverse."""
    before, after = reference.right("lf", seeds), system.right("lf", seeds)
    changes = {}
    for name, wrong, right, culprit in (("fixed", before, after, reference), ("broke", after, before, system)):
        positions = np.flatnonzero((wrong.mean(0) < 0.5) & (right.mean(0) > 0.5)).tolist()
        cases = [
            {
                "question": examples[at].question,
                "gold": _spelled(examples[at].gold, examples[at]),
                "wrong": _spelled(culprit.outcomes[seeds[wrong[:, at].argmin()]].queries[at], examples[at]),
            }
            for at in positions[:: len(positions) // _EXAMPLES_KEPT + 1]
        ]
        changes[name] = {"count": len(positions), "examples": cases}
    return changes


def _spelled(query: Query | QueryError, example: Example) -> str:
    """The query as LF sees it, with its values exactly as given."""
    if isinstance(query, QueryError) or max(query.columns) >= len(example.table.header):
        return "(invalid)"
    header = example.table.header
    selected = header[query.select_column]
    conditions = " AND ".join(
        f"{header[column]} {operator.symbol} {value!r}" for column, operator, value in query.conditions
    )
    return (
        selected if query.aggregate == Aggregate.NONE else f"{query.aggregate.name}({selected})"
    ) + f" WHERE {conditions}" * bool(conditions)
