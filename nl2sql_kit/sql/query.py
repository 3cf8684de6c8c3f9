"""The query language: one column, one aggregate, and conditions joined by AND."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

from nl2sql_kit.errors import QueryError
from nl2sql_kit.text.numbers import Value

MAX_CONDITIONS = 4
SLOTS = ("select_column", "aggregation", "where_number", "where_column", "where_operator", "where_value")


class Aggregate(IntEnum):
    NONE = 0
    MAX = 1
    MIN = 2
    COUNT = 3
    SUM = 4
    AVG = 5


class Operator(IntEnum):
    EQUAL = 0
    GREATER = 1
    LESS = 2
    PLACEHOLDER = 3  # WikiSQL's `OP`: it has a class in the model, but is not SQL.
    AT_LEAST = 4
    AT_MOST = 5
    NOT_EQUAL = 6

    @property
    def symbol(self) -> str:
        return ("=", ">", "<", "OP", ">=", "<=", "!=")[self]


WIKISQL_OPERATORS = (Operator.EQUAL, Operator.GREATER, Operator.LESS)
USABLE_OPERATORS = tuple(operator for operator in Operator if operator != Operator.PLACEHOLDER)
LOWER_BOUNDS = (Operator.GREATER, Operator.AT_LEAST)
UPPER_BOUNDS = (Operator.LESS, Operator.AT_MOST)
ORDERINGS = LOWER_BOUNDS + UPPER_BOUNDS


class Condition(NamedTuple):
    column: int
    operator: Operator
    value: Value


@dataclass(frozen=True, slots=True)
class Query:
    select_column: int
    aggregate: Aggregate = Aggregate.NONE
    conditions: tuple[Condition, ...] = ()

    @classmethod
    def from_json(cls, record: Any) -> "Query":
        """Read WikiSQL's form: `{"sel": 0, "agg": 0, "conds": [[1, 0, "Red Foxes"]]}`."""
        if not isinstance(record, dict) or not {"sel", "agg", "conds"} <= record.keys():
            raise QueryError('a query needs "sel", "agg" and "conds", as in {"sel": 0, "agg": 0, "conds": []}.')
        if not _is_index(record["sel"]):
            raise QueryError(f'"sel" is {record["sel"]!r}, but a query selects one column, by its index from 0.')
        if not _is_index(record["agg"]) or record["agg"] >= len(Aggregate):
            raise QueryError(f'"agg" is {record["agg"]!r}. Use 0 none, 1 MAX, 2 MIN, 3 COUNT, 4 SUM or 5 AVG.')
        if not isinstance(record["conds"], list):
            raise QueryError('"conds" must be a list of [column, operator, value].')
        return cls(record["sel"], Aggregate(record["agg"]), tuple(map(_read_condition, record["conds"])))

    def to_json(self) -> dict[str, Any]:
        conditions = [[column, int(operator), value] for column, operator, value in self.conditions]
        return {"sel": self.select_column, "agg": int(self.aggregate), "conds": conditions}

    @property
    def columns(self) -> list[int]:
        return [self.select_column, *(condition.column for condition in self.conditions)]

    def check_width(self, width: int) -> None:
        if max(self.columns) >= width:
            raise QueryError(f"column {max(self.columns)} is out of range. The table has columns 0 to {width - 1}.")

    def renumbered(self, new_index: Sequence[int] | dict[int, int]) -> "Query":
        """The same query on a table whose column `c` is now at `new_index[c]`."""
        conditions = tuple(condition._replace(column=new_index[condition.column]) for condition in self.conditions)
        return Query(new_index[self.select_column], self.aggregate, conditions)


def _is_index(value: Any) -> bool:
    return type(value) is int and value >= 0


def _read_condition(record: Any) -> Condition:
    if not isinstance(record, list) or len(record) != 3 or not _is_index(record[0]):
        raise QueryError(f"the condition {record!r} is not [column, operator, value], with columns counted from 0.")
    column, operator, value = record
    if not _is_index(operator) or operator not in USABLE_OPERATORS:
        choices = ", ".join(f"{int(usable)} for {usable.symbol}" for usable in USABLE_OPERATORS)
        raise QueryError(f"operator {operator!r} is not an SQL operator. Use {choices}.")
    if not (type(value) in (str, int) or (type(value) is float and math.isfinite(value))):
        raise QueryError(f"the value {value!r} is neither text nor a number.")
    return Condition(column, Operator(operator), value)
