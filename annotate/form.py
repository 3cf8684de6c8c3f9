"""The review form and its options. Submissions are stored by these names, so a name may be added but not changed."""

import re

from nl2sql_kit.label_studio.display import interface
from nl2sql_kit.label_studio.projects import Project
from nl2sql_kit.sql.query import MAX_CONDITIONS, Aggregate, Connective, DatePart, Operator
from nl2sql_kit.tables.table import Table
from nl2sql_kit.tables.views import ROWS

PURPOSE = "review"
RIGHT, AS_TEXT, NOT_IN_TABLE = "The query below is right", "Use SQL text", "Not in the table"
AMBIGUOUS, INEXPRESSIBLE = "Ambiguous", "Cannot be expressed"
NO_COLUMN, WHOLE_ROWS = "(none)", "(whole rows)"
AGGREGATES = dict(zip(["no aggregate", "maximum", "minimum", "count", "sum", "average"], Aggregate, strict=True))
OPERATORS = {
    "equals": Operator.EQUAL,
    "is more than": Operator.GREATER,
    "is less than": Operator.LESS,
    "is at least": Operator.AT_LEAST,
    "is at most": Operator.AT_MOST,
    "is not": Operator.NOT_EQUAL,
    "contains": Operator.CONTAINS,
    "starts with": Operator.STARTS_WITH,
    "ends with": Operator.ENDS_WITH,
    "does not contain": Operator.LACKS,
    "is empty": Operator.EMPTY,
    "is not empty": Operator.FILLED,
}
CONNECTIVES = {
    "all conditions": Connective.AND,
    "any condition": Connective.OR,
    "any value of each column": Connective.ALTERNATIVES,
}
DATE_PARTS = {"each value": DatePart.WHOLE, "each year": DatePart.YEAR, "each month": DatePart.MONTH}
DIRECTIONS = {"lowest first": False, "highest first": True}
REPEATS = {"with repeats": False, "without repeats": True}
CONDITION_ROWS = range(1, MAX_CONDITIONS + 1)
# Every option of every menu slows each task's loading, so rarer parts of a query are left to SQL text.
ITEMS = ["", "2", "3"]  # what follows "select" and "aggregate" in each item's controls

# Label Studio gives a letter to every option that lacks a key, so a stray keystroke would change a closed menu.
_NO_KEY = "ctrl+alt+shift+f19"
_VERDICT_KEYS = {RIGHT: "r", AS_TEXT: "s", NOT_IN_TABLE: "n", AMBIGUOUS: "a", INEXPRESSIBLE: "x"}
_INSTRUCTIONS = (
    "<p>If the prediction is right, submit it as it is. If not, correct it first with the menus. To set a condition's "
    "value, press its number and highlight the words in the question: the last that you give counts. To remove a part, "
    f"choose {NO_COLUMN} as its column. For anything that the menus cannot say, choose “{AS_TEXT}”.</p>"
)


def review_project(title: str, reviewers: int = 1) -> Project:
    form = interface(
        __package__,
        "review.xml",
        verdicts=_VERDICT_KEYS,
        as_text=AS_TEXT,
        not_in_table=NOT_IN_TABLE,
        items=ITEMS,
        aggregates=AGGREGATES,
        rows=CONDITION_ROWS,
        operators=OPERATORS,
        connectives=CONNECTIVES,
        date_parts=DATE_PARTS,
        directions=DIRECTIONS,
        repeats=REPEATS,
        no_key=_NO_KEY,
    )
    return Project(title, PURPOSE, form, _INSTRUCTIONS, reviewers)


def column_menus(table: Table) -> dict[str, list[dict[str, str]]]:
    """The fields of a task that fill its menus of columns."""
    names = [column_option(table, column) for column in (*range(len(table.header)), ROWS)]
    options = [{"value": name, "hotkey": _NO_KEY} for name in (NO_COLUMN, *names)]
    return {"columns": options[1:], "optional_columns": options}


def column_option(table: Table, column: int) -> str:
    if column == ROWS:
        return WHOLE_ROWS
    # Label Studio reads "$" as the start of a variable, unless a word joiner follows it.
    return f"{column + 1}. {table.columns[column].name}".replace("$", "$\u2060")


def chosen_column(option: str | None) -> int | None:
    if option == WHOLE_ROWS:
        return ROWS
    number = re.match(r"[1-9]\d*(?=\. )", option or "")
    return int(number[0]) - 1 if number else None
