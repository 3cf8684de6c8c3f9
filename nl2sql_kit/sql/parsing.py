"""Reading SQL text in SQLite's dialect."""

from dataclasses import replace

import sqlglot
from sqlglot import exp

from nl2sql_kit.errors import QueryError
from nl2sql_kit.sql.query import Condition, Operator
from nl2sql_kit.sql.statement import Statement
from nl2sql_kit.sql.translation import Beyond, translate
from nl2sql_kit.tables.database import Database
from nl2sql_kit.tables.table import Table
from nl2sql_kit.text.spans import fold

MAX_SQL_LENGTH = 100_000
_TAKE_NAMES = (exp.Select, exp.Group, exp.Distinct)


def parse_sql(text: str, database: Database) -> Statement:
    """Never fails: text that is not understood here may still run."""
    try:
        return _parsed(text, database)
    except (sqlglot.errors.SqlglotError, RecursionError, ValueError, ArithmeticError):
        return _unread(text)


def _is_a_query(text: str) -> bool:
    """sqlglot would log a warning about other statements."""
    try:
        tokens = sqlglot.tokenize(text, "sqlite") if len(text) <= MAX_SQL_LENGTH else []
    except sqlglot.errors.SqlglotError:
        return False
    return bool(tokens) and tokens[0].text.lower() in ("select", "with")


def _unread(text: str) -> Statement:
    return Statement(text, beyond="text that is not one SELECT", normalised=text)


def _parsed(text: str, database: Database) -> Statement:
    if not _is_a_query(text):
        return _unread(text)
    tree = sqlglot.parse_one(text, dialect="sqlite")
    names = list(dict.fromkeys(filter(None, (database.find(each.name) for each in tree.find_all(exp.Table)))))
    statement = Statement(
        text,
        table=database.tables[names[0]] if names else None,
        is_on_one_table=len(names) == 1 and not tree.find(exp.Join),
        is_ordered=bool(tree.args.get("order")),
        normalised=tree.sql("sqlite", identify=True, unsupported_level=sqlglot.ErrorLevel.IGNORE).lower(),
    )
    if statement.table is None:
        return replace(statement, beyond="no table that it was given")
    try:
        query = translate(tree, statement.table)
    except Beyond as cause:
        return replace(statement, beyond=str(cause))
    except (QueryError, OverflowError):
        return replace(statement, beyond="a value or aggregate that does not suit its column's type")
    if database.path and any(_is_misspelled(condition, statement.table) for condition in query.conditions):
        return replace(statement, beyond="a value in another letter case than its cell")
    return replace(statement, query=query)


def _is_misspelled(condition: Condition, table: Table) -> bool:
    """Whether a `Query` would find a cell that SQLite, which minds the case, does not."""
    column, value = table.columns[condition.column], condition.value
    is_equality = condition.operator in (Operator.EQUAL, Operator.NOT_EQUAL)
    return (
        is_equality
        and isinstance(value, str)
        and fold(value) in column.spellings
        and value.strip() not in column.distinct
    )


def with_strict_names(text: str) -> str:
    """The text with backticks round its quoted names, so that a misspelled one is an error.

    SQLite takes an unknown name in double quotes for text. That is kept where a value is expected, as in `= "Oslo"`.
    """
    if not _is_a_query(text):
        return text
    try:
        columns = list(sqlglot.parse_one(text, dialect="sqlite").find_all(exp.Column))
    except (sqlglot.errors.SqlglotError, RecursionError):
        return text
    is_name = [each for each in columns if isinstance(each.parent, _TAKE_NAMES) or each.arg_key == "this"]
    places = [(each.this.meta.get("start"), each.this.meta.get("end"), each.name) for each in is_name]
    for start, end, name in sorted((place for place in places if place[0] is not None), reverse=True):
        if text[start] == '"':
            text = f"{text[:start]}`{name.replace('`', '``')}`{text[end + 1 :]}"
    return text
