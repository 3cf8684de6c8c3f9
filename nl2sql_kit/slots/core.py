"""SQLova's six slots, which every model has."""

from collections.abc import Callable, Hashable

from nl2sql_kit.slots.base import UNKNOWN, Choice, Context, Slot
from nl2sql_kit.sql.equality import condition_keys
from nl2sql_kit.sql.query import Query

_HEADS = "nl2sql_kit.heads.core"


def _value_tokens(query: Query, context: Context) -> Choice:
    """Each value's first token and its last."""
    found = []
    for span in context.spans:
        tokens = context.tokens(span) or [UNKNOWN]
        found += [tokens[0], tokens[-1]]
    return found


def _of_conditions(*parts: int) -> Callable[[Query], Hashable]:
    return lambda query: frozenset(tuple(key[part] for part in parts) for key in condition_keys(query))


DECLARED = (
    Slot(
        "select_column",
        f"{_HEADS}:SelectColumnHead",
        label=lambda query, context: [context.position(query.select_column)],
        read=lambda query: frozenset(item.column for item in query.items),
        title="select",
    ),
    Slot(
        "aggregation",
        f"{_HEADS}:AggregationHead",
        label=lambda query, _: [query.aggregate],
        read=lambda query: frozenset(item.aggregate for item in query.items),
        given=("select_column",),
        title="aggregate",
    ),
    Slot(
        "where_number",
        f"{_HEADS}:WhereNumberHead",
        label=lambda query, _: [len(query.conditions)],
        read=lambda query: len(set(condition_keys(query))),
        title="number",
    ),
    Slot(
        "where_column",
        f"{_HEADS}:WhereColumnHead",
        label=lambda query, _: [condition.column for condition in query.conditions],
        read=_of_conditions(0),
        title="column",
    ),
    Slot(
        "where_operator",
        f"{_HEADS}:WhereOperatorHead",
        label=lambda query, _: [condition.operator for condition in query.conditions],
        read=_of_conditions(0, 1),
        given=("where_column",),
        title="operator",
    ),
    Slot(
        "where_value",
        f"{_HEADS}:WhereValueHead",
        label=_value_tokens,
        read=_of_conditions(0, 2),
        given=("where_column", "where_operator"),
        title="value",
    ),
)
