"""Comparing systems question by question, over seeds."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from statistics import fmean, stdev
from typing import Any

import numpy as np

from nl2sql_kit.data.example import Example
from nl2sql_kit.data.predictions import Predicted, query_on_own_table
from nl2sql_kit.errors import QueryError
from nl2sql_kit.evaluation.intervals import cautious_interval
from nl2sql_kit.evaluation.scores import summarise
from nl2sql_kit.evaluation.slices import slices_of
from nl2sql_kit.evaluation.verdicts import Verdict, judge_all
from nl2sql_kit.slots import CORE_SLOTS, SLOTS
from nl2sql_kit.sql.engine import engine_for
from nl2sql_kit.sql.equality import condition_keys
from nl2sql_kit.sql.query import Aggregate, Query
from nl2sql_kit.sql.statement import Statement

REPORT_FORMAT = 1
_EXAMPLES_KEPT = 50


@dataclass(frozen=True)
class Outcome:
    """One system's predictions, from one seed."""

    queries: Sequence[Predicted]
    seed: int = 0
    parameters: int | None = None
    training_seconds: float | None = None
    prediction_seconds: float | None = None


@dataclass(frozen=True)
class Difference:
    mean: float
    interval: tuple[float, float]
    by_seed: list[float]
    supported: bool


@dataclass(frozen=True)
class Metric:
    mean: float
    spread: float | None  # the standard deviation over seeds
    interval: tuple[float, float]
    difference: Difference | None


@dataclass(frozen=True)
class Case:
    question: str
    gold: str
    wrong: str


@dataclass(frozen=True)
class Changes:
    count: int
    examples: list[Case]


@dataclass(frozen=True)
class SliceScores:
    examples: int
    lf: float
    ex: float


@dataclass(frozen=True)
class Variant:
    name: str
    seeds: list[int]
    against: str | None
    lf: Metric
    ex: Metric
    slots: dict[str, float]
    gain_if_right: dict[str, float]
    slices: dict[str, SliceScores]
    parameters: float | None
    training_seconds: float | None
    prediction_seconds: float | None
    fixed: Changes | None
    broke: Changes | None
    invalid_predictions: int  # over all seeds
    problems: list[str]  # the invalid predictions' causes, and any gold queries that do not run


@dataclass(frozen=True)
class Comparison:
    examples: int
    tables: int
    execution_rules: str
    variants: list[Variant]
    failed: list[str] = field(default_factory=list)
    split: str = ""  # known only in a study
    format: int = REPORT_FORMAT


class _System:
    def __init__(self, examples: Sequence[Example], outcomes: Sequence[Outcome]) -> None:
        self.outcomes = {outcome.seed: outcome for outcome in outcomes}
        self.verdicts = {outcome.seed: judge_all(examples, outcome.queries) for outcome in outcomes}
        self.scores = [summarise(verdicts) for verdicts in self.verdicts.values()]

    def right(self, metric: str, seeds: Sequence[int] | None = None) -> Any:
        """[seeds, examples]"""
        return np.array([list(map(attrgetter(metric), self.verdicts[seed])) for seed in seeds or self.verdicts], float)

    def mean_cost(self, cost: Callable[[Outcome], Any]) -> float | None:
        costs = list(map(cost, self.outcomes.values()))
        return None if None in costs else fmean(costs)


def compare_variants(
    examples: Sequence[Example],
    outcomes: Mapping[str, Sequence[Outcome]],
    base: str | None = None,
    against: Mapping[str, str] | None = None,
) -> Comparison:
    """Each variant against the base, which is the first unless it is named."""
    systems = {name: _System(examples, found) for name, found in outcomes.items()}
    first, slices = next(iter(systems)), slices_of(examples)
    variants = [_variant(name, (against or {}).get(name, base or first), systems, examples, slices) for name in systems]
    tables = {example.table_name for example in examples}
    return Comparison(len(examples), len(tables), systems[first].scores[0].execution_rules, variants)


def _variant(
    name: str, against: str, systems: dict[str, _System], examples: Sequence[Example], slices: dict[str, list[int]]
) -> Variant:
    system, reference = systems[name], systems.get(against) if against != name else None
    shared = [seed for seed in system.outcomes if reference and seed in reference.outcomes]
    reference, tables = reference if shared else None, [example.table_name for example in examples]

    def metric(which: str) -> Metric:
        right = system.right(which)
        spread = stdev(right.mean(1).tolist()) if len(right) > 1 else None
        difference = None
        if reference:
            difference = _difference(system.right(which, shared) - reference.right(which, shared), tables)
        return Metric(float(right.mean()), spread, cautious_interval(right.mean(0), tables), difference)

    slots = [slot for slot in SLOTS if any(slot in scores.slots for scores in system.scores)]
    lf, ex = system.right("lf"), system.right("ex")
    return Variant(
        name=name,
        seeds=list(system.outcomes),
        against=against if reference else None,
        lf=metric("lf"),
        ex=metric("ex"),
        # A seed has no score for a slot that neither it nor gold ever fills, and so has it always right.
        slots={slot: fmean(scores.slots.get(slot, 1.0) for scores in system.scores) for slot in slots},
        gain_if_right=_gains(examples, system),
        slices={
            name: SliceScores(len(at), float(lf[:, at].mean()), float(ex[:, at].mean())) for name, at in slices.items()
        },
        parameters=system.mean_cost(attrgetter("parameters")),
        training_seconds=system.mean_cost(attrgetter("training_seconds")),
        prediction_seconds=system.mean_cost(attrgetter("prediction_seconds")),
        fixed=_changes(examples, reference, system, shared) if reference else None,
        broke=_changes(examples, system, reference, shared) if reference else None,
        invalid_predictions=sum(scores.invalid_predictions for scores in system.scores),
        problems=list(dict.fromkeys(line for scores in system.scores for line in scores.problems)),
    )


def _difference(gains: Any, tables: Sequence[str]) -> Difference:
    """`gains` are [seeds, examples]."""
    low, high = cautious_interval(gains.mean(0), tables)
    by_seed = gains.mean(1)
    # The interval covers the choice of tables, not of seeds, so support also needs every seed to agree.
    supported = (low > 0 and all(by_seed > 0)) or (high < 0 and all(by_seed < 0))
    return Difference(float(gains.mean()), (low, high), by_seed.tolist(), bool(supported))


def _gains(examples: Sequence[Example], system: _System) -> dict[str, float]:
    """The LF gained by making one slot always right, with every other choice left as it was predicted."""
    blamed = Counter(
        _only_wrong_slot(example.query, query, verdict)
        for seed, outcome in system.outcomes.items()
        for example, predicted, verdict in zip(examples, outcome.queries, system.verdicts[seed], strict=True)
        if not verdict.lf and example.query and (query := query_on_own_table(predicted, example))
    )
    slots = [slot for slot in SLOTS if slot in CORE_SLOTS or blamed[slot]]
    return {slot: blamed[slot] / len(examples) / len(system.outcomes) for slot in slots}


def _only_wrong_slot(gold: Query, predicted: Query, verdict: Verdict) -> str | None:
    wrong = [slot for slot, right in verdict.slots.items() if not right and slot not in gold.extra]
    ours, theirs = set(condition_keys(predicted)), set(condition_keys(gold))
    if ours == theirs:
        return wrong[0] if len(wrong) == 1 else None
    # One wrong condition fails several of WHERE's slots at once, so the conditions themselves decide.
    if not all(slot.startswith("where_") for slot in wrong):
        return None
    if len(ours) != len(theirs):
        return "where_number" if ours < theirs or theirs < ours else None
    for part, slot in enumerate(("where_column", "where_operator", "where_value")):
        first, second = (Counter(key[:part] + key[part + 1 :] for key in keys) for keys in (ours, theirs))
        if first == second:
            return slot
    return None


def _changes(examples: Sequence[Example], failing: _System, passing: _System, seeds: list[int]) -> Changes:
    """The examples that one system gets wrong in most seeds, and the other right."""
    wrong, right = failing.right("lf", seeds), passing.right("lf", seeds)
    positions = np.flatnonzero((wrong.mean(0) < 0.5) & (right.mean(0) > 0.5)).tolist()
    cases = []
    for at in positions[:: len(positions) // _EXAMPLES_KEPT + 1]:
        example, predicted = examples[at], failing.outcomes[seeds[wrong[:, at].argmin()]].queries[at]
        cases.append(Case(example.question, _spelled(example.label, example), _spelled(predicted, example)))
    return Changes(len(positions), cases)


def _spelled(given: Predicted, example: Example) -> str:
    """A query of WikiSQL's kind is shown as LF sees it, with its values exactly as given."""
    header = example.table.header
    if isinstance(given, Statement):
        return given.text
    if isinstance(given, QueryError) or max(given.columns, default=0) >= len(header):
        return "(invalid)"
    if given.declined:
        return "(declined)"
    if not given.is_basic:
        try:
            return engine_for(example.table).sql(given)
        except QueryError:
            return "(invalid)"
    text = header[given.select_column]
    if given.aggregate != Aggregate.NONE:
        text = f"{given.aggregate.name}({text})"
    tests = [f"{header[column]} {operator.symbol} {value!r}" for column, operator, value in given.conditions]
    return f"{text} WHERE {' AND '.join(tests)}" if tests else text
