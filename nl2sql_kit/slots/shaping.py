"""The optional slots that shape a result: more items, groups, order, limit, and whether there is an answer at all.

Each `write` sees the choices of the slots above it, and refuses what would make the query illegal.
"""

from dataclasses import replace
from itertools import product

from nl2sql_kit.slots.base import UNKNOWN, Choice, Context, Slot
from nl2sql_kit.slots.choices import ColumnChoices, NumberChoices
from nl2sql_kit.sql.conditions import legal_aggregates
from nl2sql_kit.sql.query import COMPARISONS, MAX_ITEMS, Aggregate, DatePart, Group, Having, Order, Query, Refusal, Term
from nl2sql_kit.tables.column import Column
from nl2sql_kit.tables.mentions import word_mentions
from nl2sql_kit.tables.views import ROWS

_HEADS = "nl2sql_kit.heads.optional"

GROUPS = ColumnChoices([(part,) for part in DatePart])
HAVINGS = ColumnChoices(list(product(Aggregate, COMPARISONS)))
ORDERS = ColumnChoices(list(product(Aggregate, (False, True))))
THRESHOLDS = NumberChoices([0, 1])  # "any" and "more than one" need no number in the question
LIMITS = NumberChoices([None, 1])
REFUSALS = (None, *Refusal)


def _is_legal(term: Term, context: Context) -> bool:
    if term.column == ROWS:
        return term.aggregate in (Aggregate.NONE, Aggregate.COUNT)
    return term.column < len(context.table.header) and term.aggregate in legal_aggregates(
        context.table.columns[term.column]
    )


def _plain_columns(query: Query) -> set[int]:
    return {column for column, aggregate in query.items if aggregate == Aggregate.NONE}


def _items(choice: Choice, context: Context) -> list[Term]:
    pairs = (divmod(index, len(Aggregate)) for index in choice)
    return [Term(context.column(position), Aggregate(aggregate)) for position, aggregate in pairs]


def _write_items(query: Query, choice: Choice, context: Context) -> Query | None:
    items = _items(choice, context)
    if query.items[0] not in items or len(items) > MAX_ITEMS or not all(_is_legal(item, context) for item in items):
        return None
    if len(items) == 1:
        return query
    if Term(ROWS) in items:
        return None
    # Heads choose a set. It is shown with aggregates last, and otherwise as the question names its columns.
    starts = {column: span.start for column, span in reversed(word_mentions(context.question, context.table))}
    items.sort(key=lambda item: (item.aggregate != Aggregate.NONE, starts.get(item.column, -1), item))
    return query.with_items(items)


def _write_group(query: Query, choice: Choice, context: Context) -> Query | None:
    plain, chosen = _plain_columns(query), GROUPS.read(choice, context)
    if chosen is None:
        return None if plain and query.is_aggregated else query
    group = Group(*chosen)
    if group.column == ROWS or not plain <= {group.column}:
        return None
    if group.part != DatePart.WHOLE and not context.table.columns[group.column].holds_dates:
        return None
    return replace(query, group=group)


def _write_having(query: Query, choice: Choice, context: Context) -> Query | None:
    if (chosen := HAVINGS.read(choice, context)) is None:
        return query
    column, aggregate, operator = chosen
    is_number = aggregate == Aggregate.COUNT or context.table.columns[column].kind == "number"
    if aggregate == Aggregate.NONE or not is_number:
        return None
    return replace(query, having=Having(Term(column, aggregate), operator, 1))


def _measured(having: Having, context: Context) -> Column | None:
    """The column in whose unit a threshold is. A count has none."""
    column = context.table.columns[having.term.column]
    return column if column.kind == "number" and having.term.aggregate != Aggregate.COUNT else None


def _label_threshold(query: Query, context: Context) -> Choice:
    having = query.having
    return THRESHOLDS.label(having.value, context, _measured(having, context)) if having else [UNKNOWN]


def _write_threshold(query: Query, choice: Choice, context: Context) -> Query | None:
    having = query.having
    number = having and THRESHOLDS.read(choice, context, _measured(having, context))
    return replace(query, having=having._replace(value=number)) if having and isinstance(number, int | float) else None


def _write_order(query: Query, choice: Choice, context: Context) -> Query | None:
    if (chosen := ORDERS.read(choice, context)) is None:
        return None if query.group and not query.is_aggregated else query  # groups that nothing is done with
    column, aggregate, descending = chosen
    term = Term(column, aggregate)
    if query.group:
        is_sensible = aggregate != Aggregate.NONE or (column == query.group.column and query.is_aggregated)
    else:
        is_sensible = aggregate == Aggregate.NONE and column != ROWS and not query.is_aggregated
    return replace(query, order=Order(term, descending)) if is_sensible and _is_legal(term, context) else None


def _write_limit(query: Query, choice: Choice, context: Context) -> Query | None:
    if choice[0] == 0:
        return query
    number = LIMITS.read(choice, context)
    is_one_row = query.is_aggregated and not query.group
    return replace(query, limit=number) if isinstance(number, int) and 0 < number < 2**53 and not is_one_row else None


def _write_distinct(query: Query, choice: Choice, context: Context) -> Query | None:
    if not choice[0]:
        return query
    can_repeat = not query.group and not query.is_aggregated and query.select_column != ROWS
    if query.order and query.order.term not in query.items:
        can_repeat = False  # SQLite would sort each value by whichever of its rows it met first
    return replace(query, distinct=True) if can_repeat or query.counts_a_column else None


def _describe_items(choice: Choice, context: Context) -> str:
    names = [
        ("*" if column == ROWS else context.table.header[column], each) for column, each in _items(choice, context)
    ]
    return ", ".join(f"{aggregate.name}({name})" if aggregate else name for name, aggregate in names) or "nothing"


DECLARED = (
    Slot(
        "select_items",
        f"{_HEADS}:SelectItemsHead",
        label=lambda query, context: sorted(
            {context.position(column) * len(Aggregate) + aggregate for column, aggregate in query.items}
        ),
        read=lambda query: frozenset(query.items) if query.more_items or query.items[0] == Term(ROWS) else None,
        write=_write_items,
        describe=_describe_items,
        title="items",
        needs_rows=True,
    ),
    Slot(
        "group_by",
        f"{_HEADS}:GroupByHead",
        label=lambda query, context: GROUPS.label(query.group, context),
        read=lambda query: query.group,
        write=_write_group,
        describe=GROUPS.describe,
        title="group",
    ),
    Slot(
        "having",
        f"{_HEADS}:HavingHead",
        label=lambda query, context: HAVINGS.label(
            query.having and (*query.having.term, query.having.operator), context
        ),
        read=lambda query: query.having and query.having[:2],
        write=_write_having,
        describe=HAVINGS.describe,
        applies=lambda query: query.group is not None,
        needs_rows=True,
    ),
    Slot(
        "having_value",
        f"{_HEADS}:HavingValueHead",
        label=_label_threshold,
        read=lambda query: query.having and query.having.value,
        write=_write_threshold,
        describe=THRESHOLDS.describe,
        applies=lambda query: query.having is not None,
        title="threshold",
    ),
    Slot(
        "order_by",
        f"{_HEADS}:OrderByHead",
        label=lambda query, context: ORDERS.label(query.order and (*query.order.term, query.order.descending), context),
        read=lambda query: query.order,
        write=_write_order,
        describe=ORDERS.describe,
        title="order",
        needs_rows=True,
    ),
    Slot(
        "limit",
        f"{_HEADS}:LimitHead",
        label=lambda query, context: LIMITS.label(query.limit, context),
        read=lambda query: query.limit,
        write=_write_limit,
        describe=LIMITS.describe,
    ),
    Slot(
        "distinct",
        f"{_HEADS}:DistinctHead",
        label=lambda query, _: [int(query.distinct)],
        read=lambda query: query.distinct,
        write=_write_distinct,
        describe=lambda choice, _: ("all", "distinct")[choice[0]],
    ),
    Slot(
        "answerable",
        f"{_HEADS}:AnswerableHead",
        label=lambda query, _: [REFUSALS.index(query.declined)],
        read=lambda query: query.declined is None,
        write=lambda query, choice, _: replace(query, declined=REFUSALS[choice[0]]),
        describe=lambda choice, _: REFUSALS[choice[0]] or "answerable",
    ),
)
