"""Wording for the notes that tell a person what was done to their table."""

from collections.abc import Sequence

from nl2sql_kit.tables.arrays import Array

_ITEMS_NAMED, _LONGEST = 3, 40


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(texts: Array) -> str:
    """The first few different texts, in quotes."""
    distinct = texts.unique()
    return _joined([quoted(text) for text in distinct[:_ITEMS_NAMED].to_pylist()], len(distinct))


def quoted(text: object) -> str:
    shown = str(text)
    return f'"{shown}"' if len(shown) <= _LONGEST else f'"{shown[:_LONGEST]}…"'


def rows_were(rows: Sequence[int]) -> str:
    """ "Row 3 was" or "Rows 3 and 4 were", from positions that count from 0."""
    numbers = _joined([str(row + 1) for row in rows[:_ITEMS_NAMED]], len(rows))
    return f"Row {numbers} was" if len(rows) == 1 else f"Rows {numbers} were"


def _joined(named: list[str], count: int) -> str:
    *first, last = [*named, f"{count - len(named):,} more"] if count > len(named) else named
    return f"{', '.join(first)} and {last}" if first else last
