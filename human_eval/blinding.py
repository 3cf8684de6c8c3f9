"""A prediction without what could tell a rater which system made it."""

from dataclasses import replace

import sqlglot

from nl2sql_kit.label_studio.outcomes import Outcome


def blinded(outcome: Outcome) -> Outcome:
    """Error messages and comments can name a system, and habits of layout and quoting give it away too."""
    if outcome.failure:
        return Outcome(failure="there is no query that runs.")
    if outcome.declined:
        return Outcome(reading="No answer: the system declines the question.", declined=True)
    # SQLite names a column after its expression as written, comments and all.
    return replace(outcome, sql=_uniform(outcome.sql), columns=[""] * len(outcome.columns))


def _uniform(sql: str) -> str:
    try:
        tree = sqlglot.parse_one(sql, dialect="sqlite")
        return tree.sql("sqlite", comments=False, identify=True, unsupported_level=sqlglot.ErrorLevel.IGNORE)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return ""
