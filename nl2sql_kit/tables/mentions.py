"""Where a question names a table's headers."""

import re
from functools import lru_cache
from typing import NamedTuple

from nl2sql_kit.tables.table import Table
from nl2sql_kit.text.spans import Span
from nl2sql_kit.text.terms import STOP_TERMS, located_terms, terms

_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z][a-z]|ID\b)")


def header_words(name: str) -> list[str]:
    return terms(_CAMEL_CASE.sub(" ", name))


@lru_cache(maxsize=1 << 16)
def header_terms(name: str) -> frozenset[str]:
    """The words that tell a header apart."""
    found = frozenset(header_words(name))
    return found - STOP_TERMS or found


def named_shares(question: str, table: Table) -> list[float]:
    """For each column, the share of its header's words that the question uses."""
    asked = set(located_terms(question)[0])
    return [len(name & asked) / max(len(name), 1) for name in map(header_terms, table.header)]


class Mention(NamedTuple):
    column: int
    span: Span


def word_mentions(question: str, table: Table) -> list[Mention]:
    """Each word of the question that is a telling word of a header, column by column."""
    asked = list(zip(*located_terms(question), strict=True))
    names = map(header_terms, table.header)
    return [Mention(column, span) for column, name in enumerate(names) for term, span in asked if term in name]


def whole_mentions(question: str, table: Table) -> list[Mention]:
    """Each place where the question spells out all of a header, column by column."""
    asked, spans = located_terms(question)
    return [
        Mention(column, Span(spans[first].start, spans[first + len(name) - 1].end))
        for column, name in enumerate(map(header_words, table.header))
        for first in range(len(asked))
        if name and list(asked[first : first + len(name)]) == name
    ]
