"""Columns of yes and no, however they spell them."""

from typing import NamedTuple

from nl2sql_kit.tables.column import Cell, Column
from nl2sql_kit.text.spans import fold

_YES = frozenset("yes y true t 1 x ✓".split())
_NO = frozenset("no n false f 0".split())
_MOST_SPELLINGS = 8


class Flags(NamedTuple):
    """A column's own cell for each, or None if it has none."""

    yes: Cell
    no: Cell


def is_yes(value: object) -> bool:
    return fold(str(value)) in _YES


def is_no(value: object) -> bool:
    return fold(str(value)) in _NO


def flags_of(column: Column) -> Flags | None:
    if len(column.distinct) > _MOST_SPELLINGS:
        return None
    cells = [cell for cell in column.distinct if cell is not None]
    if not cells or not all(is_yes(cell) or is_no(cell) for cell in cells):
        return None
    return Flags(next(filter(is_yes, cells), None), next(filter(is_no, cells), None))
