"""Where a question names a table's headers."""

import re
from functools import lru_cache

from nl2sql_kit.tables.table import Table
from nl2sql_kit.text.terms import STOP_TERMS, terms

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
    asked = set(terms(question))
    return [len(name & asked) / max(len(name), 1) for name in map(header_terms, table.header)]
