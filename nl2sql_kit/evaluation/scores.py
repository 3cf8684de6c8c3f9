"""Logical-form (LF) and execution (EX) accuracy under WikiSQL's official rules, and accuracy per slot."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any

from nl2sql_kit.data.example import Example
from nl2sql_kit.errors import QueryError, UserError
from nl2sql_kit.evaluation.intervals import bootstrap_by_group
from nl2sql_kit.sql.official import OfficialEngine
from nl2sql_kit.sql.query import SLOTS, Query


@dataclass(frozen=True, slots=True)
class Verdict:
    """How one prediction compares with its gold query."""

    lf: bool = False
    ex: bool = False
    select_column: bool = False
    aggregation: bool = False
    where_number: bool = False
    where_column: bool = False
    where_operator: bool = False
    where_value: bool = False
    where: bool = False
    error: str = ""


def condition_keys(query: Query) -> list[tuple[int, int, str]]:
    """Conditions as LF compares them: values are lower-cased, never parsed."""
    return [(column, operator, str(value).lower()) for column, operator, value in query.conditions]


def judge_all(
    examples: Sequence[Example], predictions: Sequence[Query | QueryError], *, ordered: bool = False
) -> list[Verdict]:
    """One verdict per example. A prediction that could not be read is passed as its error, and is wrong."""
    engine_for = lru_cache(maxsize=64)(OfficialEngine)
    return [
        _judge(example, predicted, engine_for(example.table), ordered)
        for example, predicted in zip(examples, predictions, strict=True)
    ]


def _judge(example: Example, predicted: Query | QueryError, engine: OfficialEngine, ordered: bool) -> Verdict:
    gold = example.gold
    try:
        expected = engine.execute(gold)
    except QueryError as error:
        raise UserError(f"{example.place}: the gold query does not run: {error}") from error
    if isinstance(predicted, QueryError):
        return Verdict(error=str(predicted))
    try:
        same_answer, problem = engine.execute(predicted) == expected, ""
    except QueryError as error:
        same_answer, problem = False, str(error)

    ours, theirs = condition_keys(predicted), condition_keys(gold)

    def agree(*parts: int) -> bool:
        first, second = ({tuple(key[part] for part in parts) for key in keys} for keys in (ours, theirs))
        return first == second

    where = ours == theirs if ordered else agree(0, 1, 2)
    select_column, aggregation = predicted.select_column == gold.select_column, predicted.aggregate == gold.aggregate
    return Verdict(
        lf=select_column and aggregation and where,
        ex=same_answer,
        select_column=select_column,
        aggregation=aggregation,
        where_number=len(set(ours)) == len(set(theirs)),
        where_column=agree(0),
        where_operator=agree(0, 1),
        where_value=agree(0, 2),
        where=where,
        error=problem,
    )


def summarise(verdicts: Sequence[Verdict], *, ordered: bool = False) -> dict[str, Any]:
    def share(field: str) -> float:
        return sum(bool(getattr(verdict, field)) for verdict in verdicts) / len(verdicts)

    return {
        "examples": len(verdicts),
        "lf_accuracy": share("lf"),
        "ex_accuracy": share("ex"),
        "where_accuracy": share("where"),
        "slots": {slot: share(slot) for slot in SLOTS},
        "invalid_predictions": sum(bool(verdict.error) for verdict in verdicts),
        "lf_rule": "conditions in order" if ordered else "conditions in any order",
        "execution_rules": "official",
    }


def intervals(examples: Sequence[Example], verdicts: Sequence[Verdict]) -> dict[str, tuple[float, float] | None]:
    """For LF and EX. Tables are resampled, so one table gives none."""
    tables = [example.table.id for example in examples]
    return {
        f"{metric}_interval": bootstrap_by_group([getattr(verdict, metric) for verdict in verdicts], tables)
        if len(set(tables)) > 1
        else None
        for metric in ("lf", "ex")
    }


def verdict_record(example: Example, predicted: Query | QueryError, verdict: Verdict) -> dict[str, Any]:
    return {
        "table_id": example.table.id,
        "question": example.question,
        "gold": example.gold.to_json(),
        "predicted": predicted.to_json() if isinstance(predicted, Query) else None,
        **asdict(verdict),
    }
