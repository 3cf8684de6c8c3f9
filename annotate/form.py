"""The review form: how a query fills it in, and how a submitted one reads back."""

import re
from typing import Any

from nl2sql_kit.data.alignment import align
from nl2sql_kit.data.example import Example
from nl2sql_kit.errors import QueryError
from nl2sql_kit.label_studio.client import Project
from nl2sql_kit.label_studio.display import interface
from nl2sql_kit.label_studio.tasks import Annotation
from nl2sql_kit.sql.query import MAX_CONDITIONS, Aggregate, Condition, Operator, Query
from nl2sql_kit.tables.table import Table

PURPOSE = "review"
RIGHT, AMBIGUOUS, INEXPRESSIBLE = "The query below is right", "Ambiguous", "Cannot be expressed"
NO_CONDITION = "(no condition)"
AGGREGATES = ["no aggregate", "maximum", "minimum", "count", "sum", "average"]
OPERATORS = {
    "equals": Operator.EQUAL,
    "is more than": Operator.GREATER,
    "is less than": Operator.LESS,
    "is at least": Operator.AT_LEAST,
    "is at most": Operator.AT_MOST,
    "is not": Operator.NOT_EQUAL,
}
# Label Studio gives a letter to every option that lacks a key, so a stray keystroke would change a closed menu.
NO_KEY = "ctrl+alt+shift+f19"
_ROWS = range(1, MAX_CONDITIONS + 1)
_INSTRUCTIONS = (
    "<p>If the query is right, submit it as it is. If not, correct it first: choose the column and the aggregate, and "
    "for each condition a column and an operator. To set a condition's value, press its number and highlight the "
    f"words in the question. To remove a condition, choose {NO_CONDITION}.</p>"
)


def review_project(title: str, reviewers: int = 1) -> Project:
    verdicts = [(RIGHT, "r"), (AMBIGUOUS, "a"), (INEXPRESSIBLE, "x")]
    form = interface(
        __package__,
        "review.xml",
        verdicts=verdicts,
        aggregates=AGGREGATES,
        operators=OPERATORS,
        rows=_ROWS,
        no_key=NO_KEY,
    )
    return Project(title, PURPOSE, form, _INSTRUCTIONS, reviewers)


def column_options(table: Table) -> list[str]:
    # Label Studio reads "$" as the start of a variable, unless a word joiner follows it.
    return [f"{index}. {column.name}".replace("$", "$\u2060") for index, column in enumerate(table.columns, start=1)]


def filled_in(question: str, table: Table, query: Query) -> list[dict[str, Any]]:
    def result(control: str, kind: str, **value: Any) -> dict[str, Any]:
        return {"id": f"model-{control}", "from_name": control, "to_name": "question", "type": kind, "value": value}

    columns, names = column_options(table), {operator: name for name, operator in OPERATORS.items()}
    choices = {"verdict": RIGHT, "select": columns[query.select_column], "aggregate": AGGREGATES[query.aggregate]}
    values = []
    for row, condition, span in zip(_ROWS, query.conditions, align(Example(question, table, query)), strict=False):
        choices |= {f"column{row}": columns[condition.column], f"operator{row}": names[condition.operator]}
        if span:
            values.append(
                result(f"value{row}", "labels", **span._asdict(), text=span.cut(question), labels=[f"Value {row}"])
            )
        else:
            values.append(result(f"typed{row}", "textarea", text=[str(condition.value)]))
    return [result(control, "choices", choices=[choice]) for control, choice in choices.items()] + values


def read_query(annotation: Annotation, question: str) -> Query:
    selected = _column(annotation.choice("select"))
    if selected is None:
        raise QueryError("no column is selected.")
    conditions = []
    for row in _ROWS:
        chosen, value = annotation.choice(f"column{row}"), _value(annotation, row, question)
        column = _column(chosen)
        if column is not None and not value:
            raise QueryError(f"condition {row} has a column but no value.")
        if chosen is None and value:
            raise QueryError(f"condition {row} has a value but no column.")
        if column is not None:
            conditions.append(Condition(column, OPERATORS[annotation.choice(f"operator{row}") or "equals"], value))
    return Query(
        selected, Aggregate(AGGREGATES.index(annotation.choice("aggregate") or AGGREGATES[0])), tuple(conditions)
    )


def _column(option: str | None) -> int | None:
    number = re.match(r"[1-9]\d*(?=\. )", option or "")
    return int(number[0]) - 1 if number else None


def _value(annotation: Annotation, row: int, question: str) -> str:
    """What the reviewer typed or highlighted outranks what was filled in, so that need not be deleted first."""
    given = [(each, question[each["value"]["start"] : each["value"]["end"]]) for each in annotation.of(f"value{row}")]
    given += [(each, " ".join(each["value"]["text"])) for each in annotation.of(f"typed{row}")]
    own = [text for each, text in given if each.get("origin") != "prediction"]
    texts = {text.strip() for text in own or [text for _, text in given]} - {""}
    if len(texts) > 1:
        raise QueryError(f"condition {row} has {len(texts)} values: {', '.join(sorted(texts))}.")
    return texts.pop() if texts else ""
