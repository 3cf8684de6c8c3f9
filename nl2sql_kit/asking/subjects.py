"""The column that names the rows, for questions that ask "who" or "which ones" and name no column."""

from collections.abc import Collection

from nl2sql_kit.asking.cues import PERSON_TERMS, TRAIT_TERMS
from nl2sql_kit.asking.wording import Wording
from nl2sql_kit.tables.mentions import header_terms


def person_column(proposed: int, taken: Collection[int], wording: Wording) -> int:
    """The proposed column, unless it cannot say who and another can."""
    people = [
        index
        for index, column in enumerate(wording.columns)
        if index not in taken and PERSON_TERMS & header_terms(column.name)
    ]
    column = wording.columns[proposed]
    is_trait = header_terms(column.name) <= TRAIT_TERMS
    may_hold_names = column.kind == "text" and not is_trait and not wording.is_identifier(proposed)
    if not people or (proposed not in taken and (may_hold_names or proposed in people)):
        return proposed
    return min(people, key=lambda index: wording.columns[index].kind != "text")


def naming_column(proposed: int, taken: Collection[int], wording: Wording) -> int:
    """The first column of text that tells every row from the others. Names come before codes."""
    options = [
        index
        for index, column in enumerate(wording.columns)
        if index not in taken and column.kind == "text" and len(column.distinct) == len(wording.table.rows)
    ]
    return min(options, key=wording.is_identifier, default=proposed)
