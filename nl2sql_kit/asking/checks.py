"""Checks of a query against its question and its table. They raise doubts, and never change the query."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from nl2sql_kit.grounding import Grounded, Grounder
from nl2sql_kit.sql.engine import Engine
from nl2sql_kit.sql.query import Query
from nl2sql_kit.tables.cell_index import Closeness, find_matches
from nl2sql_kit.tables.mentions import word_mentions
from nl2sql_kit.text.spans import Span, fold, outermost
from nl2sql_kit.text.terms import STOP_TERMS, terms

_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+(?: [A-Z][a-z]+)*")
_TIES_NAMED = 5


def doubts_about(query: Query, values: Mapping[Span, Grounded], grounder: Grounder) -> Iterator[str]:
    """`values` are the words that its conditions use."""
    question = grounder.question
    for span, value in values.items():
        is_quoted = question[: span.start].endswith(tuple("\"'“‘"))
        if value.absent and span.cut(question).islower() and not is_quoted:
            yield f'"{span.cut(question)}" was taken for a value, but may be an ordinary word.'
    headers = [mention.span for mention in word_mentions(question, grounder.table)]
    for span in sorted(outermost(_unused(query, grounder))):
        is_table_name = set(terms(span.cut(question))) <= set(terms(grounder.table.id))
        if not is_table_name and not any(map(span.overlaps, [*values, *headers])):
            yield f'The query does not use "{span.cut(question)}".'


def _unused(query: Query, grounder: Grounder) -> Iterator[Span]:
    """Cells, figures, dates and names that no part of the query equals."""
    question = grounder.question
    used = {fold(str(condition.value)) for condition in query.conditions}
    for match in find_matches(question, grounder.table):
        is_telling = grounder.columns[match.column].kind == "text" and not STOP_TERMS.issuperset(terms(match.cell))
        if match.closeness == Closeness.EXACT and is_telling and len(match.cell) > 1 and fold(match.cell) not in used:
            yield match.span
    if not query.having:  # whose threshold may be in another unit
        for quantity in grounder.quantities:
            is_figure = any(map(str.isdigit, quantity.span.cut(question)))
            if (
                is_figure
                and quantity.plain != query.limit
                and not any(each.span.contains(quantity.span) for each in grounder.dates)
            ):
                yield quantity.span
    yield from (moment.span for moment in grounder.dates if moment.has_year)
    # A name may stand for a cell that it does not spell, as "French" does, but then some value is not in the question.
    if all(value in fold(question) for value in used):
        yield from (Span(*name.span()) for name in _NAME.finditer(question))


def note_on_ties(query: Query, engine: Engine) -> str:
    """Says so if the limit cuts off rows that are level with the last one shown."""
    if not (query.order and query.limit):
        return ""
    keyed = replace(query.with_items([query.order.term, *query.items]), limit=query.limit + _TIES_NAMED + 1)
    rows = engine.result(keyed)
    tied = [row for row in rows[query.limit :] if row[0] == rows[query.limit - 1][0]]
    if not tied:
        return ""
    names = [str(row[1]) for row in tied[:_TIES_NAMED]]
    more = " and more" if len(tied) > _TIES_NAMED else ""
    return f"There is a tie at {engine.headings(keyed)[0]} = {tied[0][0]}. Also level: {', '.join(names)}{more}."
