"""A query as JSON: WikiSQL's three keys, and one more for each further part that the query uses."""

import math
from enum import StrEnum
from typing import Any, TypeVar

from nl2sql_kit.errors import QueryError
from nl2sql_kit.sql.query import (
    COMPARISONS,
    USABLE_OPERATORS,
    Aggregate,
    Condition,
    Connective,
    DatePart,
    Group,
    Having,
    Operand,
    Operator,
    Order,
    OtherColumn,
    Query,
    Refusal,
    Statistic,
    Term,
)
from nl2sql_kit.tables.views import ROWS

_REQUIRED = ("sel", "agg", "conds")
_OPTIONAL = ("also", "distinct", "connective", "group", "having", "order", "limit", "declined", "extra")

Word = TypeVar("Word", bound=StrEnum)


def query_record(query: Query) -> dict[str, Any]:
    column, aggregate = _term_record(query.items[0])
    conditions = [[each.column, int(each.operator), _operand_record(each.value)] for each in query.conditions]
    record: dict[str, Any] = {"sel": column, "agg": aggregate, "conds": conditions}
    if query.more_items:
        record["also"] = [_term_record(item) for item in query.more_items]
    if query.distinct:
        record["distinct"] = True
    if query.connective != Connective.AND:
        record["connective"] = query.connective.value
    if query.group:
        record["group"] = [query.group.column, query.group.part.value]
    if query.having:
        record["having"] = [*_term_record(query.having.term), int(query.having.operator), query.having.value]
    if query.order:
        record["order"] = [*_term_record(query.order.term), "desc" if query.order.descending else "asc"]
    if query.limit is not None:
        record["limit"] = query.limit
    if query.declined:
        record["declined"] = query.declined.value
    if query.extra:
        record["extra"] = dict(query.extra)
    return record


def _term_record(term: Term) -> list[Any]:
    return ["*" if term.column == ROWS else term.column, int(term.aggregate)]


def _operand_record(value: Operand) -> Any:
    if isinstance(value, Statistic):
        return {"agg": int(value.aggregate)}
    return {"column": value.column} if isinstance(value, OtherColumn) else value


def read_query(record: Any) -> Query:
    if not isinstance(record, dict) or not record.keys() >= set(_REQUIRED):
        raise QueryError('a query needs "sel", "agg" and "conds", as in {"sel": 0, "agg": 0, "conds": []}.')
    for key in record:
        if key not in _REQUIRED and key not in _OPTIONAL:
            raise QueryError(
                f'a query has no key "{key}". Give it as SQL text, or use the keys {", ".join(_REQUIRED + _OPTIONAL)}.'
            )
    query = Query(
        *_term(record["sel"], record["agg"]),
        conditions=tuple(map(_condition, _typed(record, "conds", list, []))),
        more_items=tuple(_term(*_parts(item, "column", "aggregate")) for item in _typed(record, "also", list, [])),
        distinct=_typed(record, "distinct", bool, False),
        connective=_word(Connective, record.get("connective", "and")),
        group=_group(record["group"]) if "group" in record else None,
        having=_having(record["having"]) if "having" in record else None,
        order=_order(record["order"]) if "order" in record else None,
        limit=_typed(record, "limit", int, None),
        declined=_word(Refusal, record["declined"]) if "declined" in record else None,
        extra=_typed(record, "extra", dict, {}),
    )
    if query.limit is not None and not 0 <= query.limit < 2**63:
        raise QueryError(f'"limit" is {query.limit}. Give a number of rows.')
    return query


def _typed(record: dict[str, Any], key: str, kind: type, default: Any) -> Any:
    if key in record and type(record[key]) is not kind:
        wanted = {list: "a list", bool: "true or false", int: "a whole number", dict: "an object"}[kind]
        raise QueryError(f'"{key}" must be {wanted}.')
    return record.get(key, default)


def _parts(record: Any, *names: str) -> list[Any]:
    if not isinstance(record, list) or len(record) != len(names):
        raise QueryError(f"{record!r} is not [{', '.join(names)}].")
    return record


def _word(words: type[Word], value: Any) -> Word:
    if value not in list(words):
        raise QueryError(f"{value!r} is not one of {', '.join(words)}.")
    return words(value)


def _is_index(value: Any) -> bool:
    return type(value) is int and value >= 0


def _is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _column(value: Any) -> int:
    if not _is_index(value):
        raise QueryError(f"{value!r} is not a column. Give one column, by its index from 0.")
    return int(value)


def _aggregate(value: Any) -> Aggregate:
    if not _is_index(value) or value >= len(Aggregate):
        raise QueryError(f"{value!r} is not an aggregate. Use 0 none, 1 MAX, 2 MIN, 3 COUNT, 4 SUM or 5 AVG.")
    return Aggregate(value)


def _term(column: Any, aggregate: Any) -> Term:
    return Term(ROWS if column == "*" else _column(column), _aggregate(aggregate))


def _operator(value: Any, allowed: tuple[Operator, ...]) -> Operator:
    if not _is_index(value) or value not in allowed:
        choices = ", ".join(f"{int(each)} for {each.symbol}" for each in allowed)
        raise QueryError(f"operator {value!r} is not an SQL operator. Use {choices}.")
    return Operator(value)


def _condition(record: Any) -> Condition:
    column, operator, value = _parts(record, "column", "operator", "value")
    if isinstance(value, dict) and list(value) == ["agg"] and value["agg"]:
        value = Statistic(_aggregate(value["agg"]))
    elif isinstance(value, dict) and list(value) == ["column"]:
        value = OtherColumn(_column(value["column"]))
    elif not (isinstance(value, str) or _is_number(value)):
        raise QueryError(f"the value {value!r} is neither text nor a number.")
    return Condition(_column(column), _operator(operator, USABLE_OPERATORS), value)


def _group(record: Any) -> Group:
    column, part = _parts(record, "column", "part")
    return Group(_column(column), _word(DatePart, part))


def _having(record: Any) -> Having:
    column, aggregate, operator, value = _parts(record, "column", "aggregate", "operator", "number")
    if not _is_number(value):
        raise QueryError(f'"having" compares with {value!r}, which is not a number.')
    return Having(_term(column, aggregate), _operator(operator, COMPARISONS), value)


def _order(record: Any) -> Order:
    column, aggregate, direction = _parts(record, "column", "aggregate", "direction")
    if direction not in ("asc", "desc"):
        raise QueryError(f"{direction!r} is not one of asc, desc.")
    return Order(_term(column, aggregate), direction == "desc")
