"""A submitted form as a label. `QueryError` says, in words for the reviewer, why it is none."""

from collections.abc import Mapping
from typing import TypeVar

from nl2sql_kit.annotate import form
from nl2sql_kit.annotate.labels import labelled, read_label
from nl2sql_kit.annotate.values import grounded
from nl2sql_kit.data.example import Example
from nl2sql_kit.errors import QueryError
from nl2sql_kit.label_studio.outcomes import outcome_of
from nl2sql_kit.label_studio.tasks import Annotation, Result
from nl2sql_kit.sql.query import VALUELESS, Aggregate, Condition, Connective, Group, Order, Query, Refusal, Term
from nl2sql_kit.tables.views import ROWS
from nl2sql_kit.text.numbers import parse_number
from nl2sql_kit.text.spans import Span

Meaning = TypeVar("Meaning")

_MOST_ROWS = 2**63 - 1  # SQLite's largest integer


def submitted_label(annotation: Annotation, example: Example) -> Example:
    verdict = annotation.choice("verdict")
    if verdict == form.NOT_IN_TABLE:
        return labelled(example, Query(ROWS, declined=Refusal.MISSING))
    if verdict == form.RIGHT:
        label = labelled(example, read_query(annotation, example))
    elif verdict != form.AS_TEXT:
        raise QueryError("no verdict is chosen.")
    elif text := annotation.text("sql"):
        label = read_label(example, text)
    else:
        raise QueryError("the box for SQL text is empty.")
    if failure := outcome_of(label, label.label).failure:
        raise QueryError(failure)
    return label


def read_query(annotation: Annotation, example: Example) -> Query:
    items = [term for item in form.ITEMS if (term := _term(annotation, f"select{item}", f"aggregate{item}"))]
    if not items:
        raise QueryError("no column is selected.")
    group, order = _column(annotation, "group", "Group by"), _term(annotation, "order", "order_aggregate")
    conditions = tuple(filter(None, (read_condition(annotation, row, example) for row in form.CONDITION_ROWS)))
    return Query(
        ROWS,
        conditions=conditions,
        connective=_option(annotation, "connective", form.CONNECTIVES) if len(conditions) > 1 else Connective.AND,
        distinct=_option(annotation, "distinct", form.REPEATS),
        group=None if group is None else Group(group, _option(annotation, "group_part", form.DATE_PARTS)),
        order=Order(order, _option(annotation, "direction", form.DIRECTIONS)) if order else None,
        limit=_limit(annotation),
    ).with_items(items)


def read_condition(annotation: Annotation, row: int, example: Example) -> Condition | None:
    column = _column(annotation, f"column{row}", f"condition {row}")
    given = _last_value(annotation, row)
    if column is None:
        if given and annotation.choice(f"column{row}") is None:
            raise QueryError(f"condition {row} has a value but no column.")
        return None
    operator = _option(annotation, f"operator{row}", form.OPERATORS)
    if operator in VALUELESS:
        return Condition(column, operator)
    if given is None:
        raise QueryError(f"condition {row} has a column but no value.")
    if "start" not in given["value"]:
        return Condition(column, operator, _text(given))
    span = _span(given, row, example.question)
    condition = Condition(column, operator, span.cut(example.question).strip())
    # Format 1 showed, and so its reviewers accepted, the words as they are.
    if annotation.stored.get("format") == 1 or column >= len(example.table.header):
        return condition
    return grounded(condition, span, example)


def _last_value(annotation: Annotation, row: int) -> Result | None:
    """What the reviewer typed or highlighted outranks what was filled in, so that need not be deleted first."""
    given = [each for each in annotation.of(f"value{row}", f"typed{row}") if "start" in each["value"] or _text(each)]
    own = [each for each in given if each.get("origin") != "prediction"]
    return (own or given)[-1] if given else None


def _text(typed: Result) -> str:
    return " ".join(typed["value"]["text"]).strip()


def _span(highlight: Result, row: int, question: str) -> Span:
    value = highlight["value"]
    span = Span(value["start"], value["end"])
    found = span.cut(question) if 0 <= span.start < span.end <= len(question) else ""
    # Label Studio spells a line break as a backslash and an n.
    claimed = value.get("text", found)
    if not found.strip() or found.replace("\\n", "\n").split() != claimed.replace("\\n", "\n").split():
        raise QueryError(f'value {row} is "{claimed}", but its place in the question holds "{found}".')
    return span


def _column(annotation: Annotation, control: str, part: str) -> int | None:
    column = form.chosen_column(annotation.choice(control))
    if column == ROWS:
        raise QueryError(f"{part} needs a column, not whole rows.")
    return column


def _term(annotation: Annotation, column_control: str, aggregate_control: str) -> Term | None:
    chosen, aggregate = annotation.choice(column_control), _option(annotation, aggregate_control, form.AGGREGATES)
    if chosen is None and aggregate != Aggregate.NONE:
        raise QueryError(f'"{annotation.choice(aggregate_control)}" has no column. To count rows, choose whole rows.')
    column = form.chosen_column(chosen)
    return None if column is None else Term(column, aggregate)


def _limit(annotation: Annotation) -> int | None:
    text = annotation.text("limit")
    if not text:
        return None
    number = parse_number(text)
    if number is None or not 0 <= number < _MOST_ROWS or number != int(number):
        raise QueryError(f'"{text}" is not a number of rows.')
    return int(number)


def _option(annotation: Annotation, control: str, options: Mapping[str, Meaning]) -> Meaning:
    """An untouched menu means its first option."""
    return options[annotation.choice(control) or next(iter(options))]
