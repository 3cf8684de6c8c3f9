"""The form, filled in with a prediction or a label."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from nl2sql_kit.annotate import form
from nl2sql_kit.annotate.reading import read_condition
from nl2sql_kit.annotate.values import meaning
from nl2sql_kit.data.alignment import align, align_grounded
from nl2sql_kit.data.example import Example
from nl2sql_kit.errors import QueryError
from nl2sql_kit.label_studio.tasks import Annotation, Result
from nl2sql_kit.sql.query import MAX_CONDITIONS, VALUELESS, Condition, Query, Refusal, Term
from nl2sql_kit.tables.table import Table
from nl2sql_kit.text.numbers import Value
from nl2sql_kit.text.spans import Span


def filled_in(label: Example) -> list[Result]:
    """What the menus cannot hold opens as SQL text."""
    query = label.query
    fits = query is not None and _fits_the_menus(query, label.table)
    menus = list(_menus(label)) if fits else []
    if query is None or not query.declined:
        return [_choice("verdict", form.RIGHT if fits else form.AS_TEXT), *menus]
    if query.declined == Refusal.MISSING:
        return [_choice("verdict", form.NOT_IN_TABLE), *menus]
    # With a verdict that gives no label filled in, a reviewer could correct the menus in vain.
    return menus


def _fits_the_menus(query: Query, table: Table) -> bool:
    return (
        max(query.columns, default=0) < len(table.header)
        and len(query.conditions) <= MAX_CONDITIONS
        and len(query.items) <= len(form.ITEMS)
        and query.having is None
        and all(isinstance(each.value, Value) and each.operator in form.OPERATORS.values() for each in query.conditions)
        and all(each.operator in VALUELESS or _is_typeable(str(each.value)) for each in query.conditions)
    )


def _is_typeable(value: str) -> bool:
    return bool(value) and value == value.strip()


def _menus(label: Example) -> Iterator[Result]:
    query, table = label.gold, label.table
    for item, term in zip(form.ITEMS, query.items, strict=False):
        yield from _term(f"select{item}", f"aggregate{item}", term, table)
    spans = align(label)
    if None in spans:
        spans = align_grounded(label)
    for row, condition, span in zip(form.CONDITION_ROWS, query.conditions, spans, strict=False):
        yield from _condition(row, condition, span, label)
    if len(query.conditions) > 1:
        yield _option("connective", form.CONNECTIVES, query.connective)
    if query.group:
        yield _choice("group", form.column_option(table, query.group.column))
        yield _option("group_part", form.DATE_PARTS, query.group.part)
    if query.order:
        yield from _term("order", "order_aggregate", query.order.term, table)
        yield _option("direction", form.DIRECTIONS, query.order.descending)
    if query.limit is not None:
        yield _typed("limit", query.limit)
    yield _option("distinct", form.REPEATS, query.distinct)


def _condition(row: int, condition: Condition, span: Span | None, label: Example) -> list[Result]:
    menus = [
        _choice(f"column{row}", form.column_option(label.table, condition.column)),
        _option(f"operator{row}", form.OPERATORS, condition.operator),
    ]
    if condition.operator in VALUELESS:
        return menus
    if span:
        words = span.cut(label.question)
        highlighted = [*menus, _result(f"value{row}", "labels", **span._asdict(), text=words, labels=[f"Value {row}"])]
        with suppress(QueryError):  # words are highlighted only if they will be read back as this value
            read = read_condition(Annotation(highlighted), row, label)
            if read and meaning(read, label.table) == meaning(condition, label.table):
                return highlighted
    return [*menus, _typed(f"typed{row}", condition.value)]


def _term(column_control: str, aggregate_control: str, term: Term, table: Table) -> list[Result]:
    return [
        _choice(column_control, form.column_option(table, term.column)),
        _option(aggregate_control, form.AGGREGATES, term.aggregate),
    ]


def _option(control: str, options: Mapping[str, object], wanted: object) -> Result:
    return _choice(control, next(name for name, each in options.items() if each == wanted))


def _choice(control: str, option: str) -> Result:
    return _result(control, "choices", choices=[option])


def _typed(control: str, value: object) -> Result:
    return _result(control, "textarea", text=[str(value)])


def _result(control: str, kind: str, **value: Any) -> Result:
    return {"id": f"model-{control}", "from_name": control, "to_name": "question", "type": kind, "value": value}
