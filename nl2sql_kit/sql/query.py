"""The query language: SQL on one table. WikiSQL's queries use the first three fields of `Query` alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum, StrEnum
from typing import Any, NamedTuple

from nl2sql_kit.errors import QueryError
from nl2sql_kit.tables.views import ROWS
from nl2sql_kit.text.numbers import Value

MAX_CONDITIONS = 4
MAX_ITEMS = 6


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
    CONTAINS = 7
    STARTS_WITH = 8
    ENDS_WITH = 9
    LACKS = 10
    EMPTY = 11
    FILLED = 12

    @property
    def symbol(self) -> str:
        return _SYMBOLS[self]


_SYMBOLS = "=,>,<,OP,>=,<=,!=,contains,starts with,ends with,does not contain,is empty,is not empty".split(",")

WIKISQL_OPERATORS = (Operator.EQUAL, Operator.GREATER, Operator.LESS)
USABLE_OPERATORS = tuple(operator for operator in Operator if operator != Operator.PLACEHOLDER)
LOWER_BOUNDS = (Operator.GREATER, Operator.AT_LEAST)
UPPER_BOUNDS = (Operator.LESS, Operator.AT_MOST)
# "After May" starts once May has ended, and "up to May" includes all of it.
BOUNDS_AT_END = (Operator.GREATER, Operator.AT_MOST)
ORDERINGS = LOWER_BOUNDS + UPPER_BOUNDS
COMPARISONS = (Operator.EQUAL, *ORDERINGS, Operator.NOT_EQUAL)
PATTERNS = (Operator.CONTAINS, Operator.STARTS_WITH, Operator.ENDS_WITH, Operator.LACKS)
VALUELESS = (Operator.EMPTY, Operator.FILLED)
LISTABLE = (Operator.EQUAL, Operator.CONTAINS, Operator.STARTS_WITH, Operator.ENDS_WITH)  # as in "red or blue"


class Connective(StrEnum):
    AND = "and"
    OR = "or"
    ALTERNATIVES = "alternatives"  # AND, but with OR between the values that are listed for one column


class DatePart(StrEnum):
    WHOLE = "whole"
    YEAR = "year"
    MONTH = "month"


class Refusal(StrEnum):
    """Why a question gets no answer."""

    MISSING = "missing"  # the table lacks what it needs
    VAGUE = "vague"  # it gives nothing exact to go by
    BEYOND = "beyond"  # it needs more than this language


@dataclass(frozen=True, slots=True)
class Statistic:
    """As a condition's value: this aggregate of the condition's own column, over the whole table."""

    aggregate: Aggregate


@dataclass(frozen=True, slots=True)
class OtherColumn:
    """As a condition's value: the same row's cell in this column."""

    column: int


Operand = Value | Statistic | OtherColumn


class Condition(NamedTuple):
    column: int
    operator: Operator
    value: Operand = ""


class Term(NamedTuple):
    """A column or an aggregate of one. The column `ROWS` is SQL's `*`."""

    column: int
    aggregate: Aggregate = Aggregate.NONE


class Group(NamedTuple):
    column: int
    part: DatePart = DatePart.WHOLE  # the column means this part of its dates wherever it is selected or ordered by


class Having(NamedTuple):
    term: Term
    operator: Operator
    value: int | float


class Order(NamedTuple):
    term: Term
    descending: bool = False


@dataclass(frozen=True, slots=True)
class Query:
    select_column: int
    aggregate: Aggregate = Aggregate.NONE
    conditions: tuple[Condition, ...] = ()
    more_items: tuple[Term, ...] = ()
    distinct: bool = False  # a COUNT of a column counts its different values; with no such COUNT, rows do not repeat
    connective: Connective = Connective.AND
    group: Group | None = None
    having: Having | None = None
    order: Order | None = None
    limit: int | None = None
    declined: Refusal | None = None  # the rest is then only a best guess
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)  # the choices of plugins' slots, by slot

    @classmethod
    def from_json(cls, record: Any) -> "Query":
        """Read WikiSQL's form, `{"sel": 0, "agg": 0, "conds": [[1, 0, "Red Foxes"]]}`, or its extension."""
        from nl2sql_kit.sql.query_json import read_query

        return read_query(record)

    def to_json(self) -> dict[str, Any]:
        from nl2sql_kit.sql.query_json import query_record

        return query_record(self)

    @property
    def items(self) -> tuple[Term, ...]:
        return (Term(self.select_column, self.aggregate), *self.more_items)

    def with_items(self, items: Sequence[Term]) -> "Query":
        first, *others = items
        return replace(self, select_column=first.column, aggregate=first.aggregate, more_items=tuple(others))

    @property
    def terms(self) -> list[Term]:
        """What it selects, tests groups by, and orders by."""
        return [*self.items, *(clause.term for clause in (self.having, self.order) if clause)]

    @property
    def counts_a_column(self) -> bool:
        return any(aggregate == Aggregate.COUNT and column != ROWS for column, aggregate in self.terms)

    @property
    def is_aggregated(self) -> bool:
        return any(term.aggregate != Aggregate.NONE for term in self.terms)

    @property
    def is_basic(self) -> bool:
        """Whether SQLova's six slots can say it."""
        plain = Query(self.select_column, self.aggregate, self.conditions, extra=self.extra)
        return (
            self == plain
            and self.select_column != ROWS
            and all(each.operator in COMPARISONS and isinstance(each.value, Value) for each in self.conditions)
        )

    @property
    def alternatives(self) -> list[list[int]]:
        """The conditions' positions, in lists that are joined by AND. Within a list they are joined by OR."""
        lists: dict[object, list[int]] = {}
        for position, (column, operator, _) in enumerate(self.conditions):
            if self.connective == Connective.OR:
                key: object = None
            elif self.connective == Connective.ALTERNATIVES and operator in LISTABLE:
                key = ("column", column)
            else:
                key = position
            lists.setdefault(key, []).append(position)
        return list(lists.values())

    @property
    def columns(self) -> list[int]:
        """Every column that it names, which `*` is not."""
        named = [term.column for term in self.terms] + [condition.column for condition in self.conditions]
        named += [each.value.column for each in self.conditions if isinstance(each.value, OtherColumn)]
        named += [self.group.column] if self.group else []
        return [column for column in named if column != ROWS]

    def check_width(self, width: int) -> None:
        if (last := max(self.columns, default=0)) >= width:
            raise QueryError(f"column {last} is out of range. The table has columns 0 to {width - 1}.")

    def renumbered(self, new_index: Sequence[int] | Mapping[int, int]) -> "Query":
        """The same query on a table whose column `c` is now at `new_index[c]`."""

        def term(old: Term) -> Term:
            return old if old.column == ROWS else Term(new_index[old.column], old.aggregate)

        def condition(old: Condition) -> Condition:
            value = OtherColumn(new_index[old.value.column]) if isinstance(old.value, OtherColumn) else old.value
            return Condition(new_index[old.column], old.operator, value)

        return replace(
            self.with_items([term(item) for item in self.items]),
            conditions=tuple(map(condition, self.conditions)),
            group=self.group and self.group._replace(column=new_index[self.group.column]),
            having=self.having and self.having._replace(term=term(self.having.term)),
            order=self.order and self.order._replace(term=term(self.order.term)),
        )
