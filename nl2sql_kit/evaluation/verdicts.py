"""Whether one prediction is right: by its logical form (LF), by its result (EX), and slot by slot."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from nl2sql_kit.data.example import Example
from nl2sql_kit.data.predictions import Predicted, query_on_own_table
from nl2sql_kit.errors import QueryError, UserError
from nl2sql_kit.slots import CORE_SLOTS, SLOTS
from nl2sql_kit.sql.engine import engine_for
from nl2sql_kit.sql.equality import Rows, condition_keys, identity, same_result
from nl2sql_kit.sql.official import OfficialEngine
from nl2sql_kit.sql.query import Query
from nl2sql_kit.sql.sandbox import sandbox_for
from nl2sql_kit.sql.statement import Statement
from nl2sql_kit.tables.database import Database

Rules = Literal["official", "exact"]

_WIKISQL_TABLE = re.compile(r"[12]-\d+-\d+")


@dataclass(frozen=True, slots=True)
class Verdict:
    rules: Rules
    lf: bool = False
    ex: bool = False
    where: bool = False
    slots: Mapping[str, bool] = field(default_factory=dict)  # a slot that is left out is wrong
    error: str = ""  # why the prediction is invalid
    gold_error: str = ""  # why gold does not run, which fails every prediction


def judge_all(
    examples: Sequence[Example], predictions: Sequence[Predicted], *, ordered: bool = False, rules: Rules | None = None
) -> list[Verdict]:
    """One verdict per example. Unless `rules` are given, WikiSQL's own tables get the official ones."""
    judge = _Judge(ordered, rules, slots_in_use(examples, predictions))
    return [judge.verdict(example, predicted) for example, predicted in zip(examples, predictions, strict=True)]


def slots_in_use(examples: Sequence[Example], predictions: Sequence[Predicted]) -> list[str]:
    """SQLova's six, and each other one that a gold query or a prediction fills."""
    found = [*(example.query for example in examples), *map(query_on_own_table, predictions, examples)]
    wider = [query for query in found if query and (query.extra or not query.is_basic)]
    return [name for name, slot in SLOTS.items() if name in CORE_SLOTS or any(map(slot.is_used_by, wider))]


class _Judge:
    def __init__(self, ordered: bool, rules: Rules | None, slots: list[str]) -> None:
        self._ordered, self._rules, self._slots = ordered, rules, slots
        self._official = lru_cache(maxsize=64)(OfficialEngine)
        self._alone = lru_cache(maxsize=64)(Database.of)

    def verdict(self, example: Example, predicted: Predicted) -> Verdict:
        rules = self._rules or ("official" if _WIKISQL_TABLE.fullmatch(example.table.id) else "exact")
        if example.query is None or not example.query.is_basic:
            rules = "exact"
        ex, error, gold_error = self._execution(example, predicted, rules)
        gold, query = example.query, query_on_own_table(predicted, example)
        if gold is None or query is None:
            texts = [each.normalised for each in (example.statement, predicted) if isinstance(each, Statement)]
            lf = len(texts) == 2 and texts[0] == texts[1]
            return Verdict(rules, lf, ex, lf, dict.fromkeys(self._slots, lf), error, gold_error)
        if gold.declined:  # only the refusal is labelled
            return Verdict(rules, ex, ex, ex, dict.fromkeys(self._slots, ex), error)
        ours, theirs = condition_keys(query), condition_keys(gold)
        where = (ours == theirs if self._ordered else set(ours) == set(theirs)) and query.connective == gold.connective
        slots = {slot: SLOTS[slot].read(query) == SLOTS[slot].read(gold) for slot in self._slots}
        return Verdict(rules, where and identity(query) == identity(gold), ex, where, slots, error, gold_error)

    def _execution(self, example: Example, predicted: Predicted, rules: Rules) -> tuple[bool, str, str]:
        """Whether the results agree, why the prediction does not run, and why gold does not."""
        gold, declines = example.label, isinstance(predicted, Query) and bool(predicted.declined)
        if isinstance(gold, Query) and gold.declined:
            return declines, str(predicted) if isinstance(predicted, QueryError) else "", ""
        as_text = isinstance(gold, Statement) or isinstance(predicted, Statement)
        try:
            expected = self._result(example, gold, rules, as_text)
        except QueryError as error:
            if rules == "official":
                raise UserError(f"{example.place}: the gold query does not run: {error}") from error
            return False, "", str(error)
        if isinstance(predicted, QueryError):
            return False, str(predicted), ""
        try:
            found = self._result(example, predicted, rules, as_text)
        except QueryError as error:
            return False, "" if declines else str(error), ""
        if rules == "official":
            return found == expected and not declines, "", ""
        in_order = gold.is_ordered if isinstance(gold, Statement) else gold.order is not None
        return same_result(found, expected, ordered=in_order) and not declines, "", ""

    def _result(self, example: Example, given: Query | Statement, rules: Rules, as_text: bool) -> Rows:
        query = query_on_own_table(given, example)
        if rules == "official" and query and query.is_basic:
            return [(cell,) for cell in self._official(example.table).execute(query)]
        if isinstance(given, Query) and not as_text:
            rows = engine_for(example.table).result(given)
        else:
            text = given.text if isinstance(given, Statement) else engine_for(example.table).sql(given)
            rows = sandbox_for(example.database or self._alone(example.table)).run(text).rows
        if rules == "official":
            return [tuple(cell.lower() if isinstance(cell, str) else cell for cell in row) for row in rows]
        return rows
