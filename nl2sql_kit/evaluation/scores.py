"""A set's scores, from its verdicts."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from nl2sql_kit.data.example import Example
from nl2sql_kit.data.predictions import Predicted
from nl2sql_kit.evaluation.intervals import cautious_interval
from nl2sql_kit.evaluation.verdicts import Verdict
from nl2sql_kit.sql.query import PATTERNS, Connective, Query
from nl2sql_kit.sql.statement import Statement

_CAUSES_LISTED = 5
_QUOTED_OR_NUMBER = re.compile(r"""(?<=: )[\w.]+(?=\.$)|"[^"]*"|'[^']*'|\b\d+\b""")
_CLAUSES: dict[str, Callable[[Query], object]] = {
    "several items": lambda query: query.more_items,
    "an aggregate": lambda query: query.is_aggregated,
    "DISTINCT": lambda query: query.distinct,
    "WHERE": lambda query: query.conditions,
    "OR": lambda query: query.connective != Connective.AND,
    "LIKE": lambda query: any(each.operator in PATTERNS for each in query.conditions),
    "GROUP BY": lambda query: query.group,
    "HAVING": lambda query: query.having,
    "ORDER BY": lambda query: query.order,
    "LIMIT": lambda query: query.limit,
}


@dataclass(frozen=True)
class Cause:
    """One kind of failure."""

    count: int
    first: int  # the position of its first example, from 1
    message: str  # that example's


@dataclass(frozen=True)
class Scores:
    examples: int
    lf_accuracy: float
    ex_accuracy: float
    where_accuracy: float
    slots: dict[str, float]
    invalid_predictions: int
    invalid_causes: list[Cause]
    invalid_gold: int
    invalid_gold_causes: list[Cause]
    lf_rule: str
    execution_rules: str

    @property
    def problems(self) -> list[str]:
        """Lines for a person."""
        lines = []
        for count, what, causes in (
            (self.invalid_predictions, "predictions are missing, malformed or do not run", self.invalid_causes),
            (self.invalid_gold, "gold queries do not run", self.invalid_gold_causes),
        ):
            if count:
                lines.append(f"{count:,} {what}, and count as wrong.")
                lines += [f"  {each.count:,} like number {each.first:,}: {each.message}" for each in causes]
        return lines


@dataclass(frozen=True)
class Slice:
    examples: int
    ex_accuracy: float


def summarise(verdicts: Sequence[Verdict], *, ordered: bool = False) -> Scores:
    slots = dict.fromkeys(slot for verdict in verdicts for slot in verdict.slots)
    errors, gold_errors = [each.error for each in verdicts], [each.gold_error for each in verdicts]
    return Scores(
        examples=len(verdicts),
        lf_accuracy=fmean(each.lf for each in verdicts),
        ex_accuracy=fmean(each.ex for each in verdicts),
        where_accuracy=fmean(each.where for each in verdicts),
        slots={slot: fmean(each.slots.get(slot, False) for each in verdicts) for slot in slots},
        invalid_predictions=sum(map(bool, errors)),
        invalid_causes=_causes(errors),
        invalid_gold=sum(map(bool, gold_errors)),
        invalid_gold_causes=_causes(gold_errors),
        lf_rule="conditions in order" if ordered else "conditions in any order",
        execution_rules=" and ".join(sorted({each.rules for each in verdicts})),
    )


def _causes(errors: Sequence[str]) -> list[Cause]:
    """The commonest kinds. Messages that differ only in a name or a number are of one kind."""
    messages = [error.partition("\n")[0] for error in errors]
    kinds = [_QUOTED_OR_NUMBER.sub("", message) for message in messages]
    commonest = Counter(filter(None, kinds)).most_common(_CAUSES_LISTED)
    return [Cause(count, kinds.index(kind) + 1, messages[kinds.index(kind)]) for kind, count in commonest]


def interval(examples: Sequence[Example], right: Sequence[bool]) -> tuple[float, float] | None:
    """Tables are resampled, so one table gives none."""
    tables = [example.table_name for example in examples]
    return cautious_interval(right, tables) if len(set(tables)) > 1 else None


def by_kind(examples: Sequence[Example], verdicts: Sequence[Verdict]) -> dict[str, Slice]:
    """EX by what the gold query has. Nothing for a set that is all in WikiSQL's language."""
    if all(example.query and example.query.is_basic for example in examples):
        return {}
    right: dict[str, list[bool]] = {kind: [] for kind in ("one table", *_CLAUSES)}
    for example, verdict in zip(examples, verdicts, strict=True):
        for kind in kinds_of(example):
            right.setdefault(kind, []).append(verdict.ex)
    return {kind: Slice(len(found), fmean(found)) for kind, found in right.items() if found}


def kinds_of(example: Example) -> list[str]:
    if example.statement and not example.statement.is_on_one_table:
        return ["several tables"]
    if example.query is None:
        return ["one table", "one table, beyond the language"]
    if example.query.declined:
        return ["no answer"]
    return ["one table", *(kind for kind, has in _CLAUSES.items() if has(example.query))]


def verdict_record(example: Example, predicted: Predicted, verdict: Verdict) -> dict[str, Any]:
    return {
        "table_id": example.table.id,
        "question": example.question,
        "gold": _as_given(example.label),
        "predicted": _as_given(predicted),
        "lf": verdict.lf,
        "ex": verdict.ex,
        **verdict.slots,
        "where": verdict.where,
        "error": verdict.error or (verdict.gold_error and f"the gold query does not run: {verdict.gold_error}"),
    }


def _as_given(given: Predicted) -> Any:
    if isinstance(given, Statement):
        return given.text
    return given.to_json() if isinstance(given, Query) else None
