"""A label is an example with its query or, where no query says the same, with its SQL text."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

from nl2sql_kit.annotate.values import meaning
from nl2sql_kit.data.example import Example
from nl2sql_kit.label_studio.outcomes import database_of, outcome_of
from nl2sql_kit.sql.engine import engine_for
from nl2sql_kit.sql.equality import identity, same_result
from nl2sql_kit.sql.query import LISTABLE, Connective, Query
from nl2sql_kit.sql.statement import Statement


def labelled(example: Example, given: Query | Statement) -> Example:
    if isinstance(given, Query):
        return replace(example, query=given, statement=None)
    as_text = replace(example, table=given.table or example.table, query=None, statement=given)
    if given.query is None:
        return as_text
    # A query ignores letter case and sorts empty cells last, so it may not give what the text does.
    written, translated = outcome_of(as_text, given), outcome_of(as_text, given.query)
    if written.failure or translated.failure or not same_result(written.rows, translated.rows, ordered=False):
        return as_text
    return labelled(as_text, given.query)


def label_json(label: Example) -> Any:
    return label.statement.text if label.statement else label.gold.to_json()


def read_label(example: Example, stored: Any) -> Example:
    """From a query's JSON, or from SQL text."""
    if not isinstance(stored, str):
        return labelled(example, Query.from_json(stored))
    from nl2sql_kit.sql.parsing import parse_sql  # slow to import

    return labelled(example, parse_sql(stored, database_of(example)))


def position(label: Example) -> Hashable:
    """Equal for labels that say the same."""
    if label.statement:
        # Its normal form ignores letter case, which SQLite does not. The answer tells such texts apart.
        return label.statement.normalised, outcome_of(label, label.statement).answer
    query = label.gold
    if query.declined:
        return query.declined
    tests = [meaning(condition, label.table) for condition in query.conditions]
    lists = frozenset(frozenset(tests[at] for at in listed) for listed in query.alternatives)
    rest = replace(query, conditions=(), connective=Connective.AND)
    return label.table.id, identity(rest), lists


def doubt_about(label: Example) -> str:
    """A sign of a slip in a label that runs, if there is one."""
    if label.statement:
        return "" if outcome_of(label, label.statement).rows else "Its answer is empty."
    for condition in () if label.gold.declined else label.gold.conditions:
        if condition.operator in LISTABLE and not engine_for(label.table).rows([condition]).any():
            return f'"{condition.value}" matches no row of "{label.table.columns[condition.column].name}".'
    return ""
