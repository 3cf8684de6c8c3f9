"""A superlative asks either for the extreme value itself, or for the row that has it."""

import re
from dataclasses import replace

import numpy as np

from nl2sql_kit.asking import cues
from nl2sql_kit.asking.answer import Declined, Selection
from nl2sql_kit.asking.scope import beyond
from nl2sql_kit.asking.subjects import naming_column, person_column
from nl2sql_kit.asking.wording import Wording
from nl2sql_kit.sql.engine import Engine
from nl2sql_kit.sql.query import Aggregate, Condition, Operator, Query
from nl2sql_kit.tables.mentions import header_terms
from nl2sql_kit.text.terms import STOP_TERMS, terms

_ASKS_FOR_A_ROW = re.compile(r"\b(?:who|whose|which|when|where)\b|^what (?!is|was)|^(?:list|name)\b")
_LOW_IS_GOOD = re.compile("rank|place|position|time", re.IGNORECASE)


def superlative(cue: re.Match[str], proposal: Query, wording: Wording, engine: Engine) -> Selection:
    conditions, row_word = proposal.conditions, _row_word(cue)
    ranked = _ranked_column(cue, proposal.select_column, bool(row_word), wording)
    column, highest = wording.columns[ranked], cue[0] in cues.HIGHEST
    if cue[0] in ("best", "worst", "top") and _LOW_IS_GOOD.search(column.name):
        raise Declined(f'It is not clear whether "{cue[0]}" means the highest or the lowest. Say which.')
    if cue[0] in ("oldest", "youngest") and ranked not in wording.implied_columns(cue[0]):
        highest = not highest  # by a date or a year, not by an age
    extreme = Query(ranked, Aggregate.MAX if highest else Aggregate.MIN, conditions)

    before = cue.string[: cue.start()]
    taken = {ranked, *(condition.column for condition in conditions)}
    following = wording.mention_after(cue.end())  # "the cheapest flight"
    if following is None and cue[0] in ("most", "least"):
        following = wording.mention_after(cue.end(), skipping=r" \w+ ")  # "the most populous country"
    named = [each for each in wording.mentions if each.span.end <= cue.start() or each == following]
    subjects = [mention.column for mention in named if mention.column not in taken]
    if not subjects and _speaks_of_rows(cue, wording):
        subjects = [naming_column(proposal.select_column, taken, wording)]
    asks_when = column.kind == "date" and row_word == "when"
    names_the_extreme = following and following.column == ranked and re.match("(?:list|name) the $", before)
    if asks_when or names_the_extreme or not (row_word or subjects):
        return Selection(extreme)
    if cues.TOTAL.search(cue.string):
        raise beyond("grouping")
    subject = subjects[0] if subjects else _unnamed_subject(cue, row_word, proposal.select_column, taken, wording)
    if subject in taken:
        raise Declined("It is not clear which column it asks for. Name the column.")

    # There are no subqueries, so the extreme is looked up first and becomes a condition.
    (value,) = engine.execute(extreme)
    if value is None:
        return Selection(replace(proposal, select_column=subject))
    query = Query(subject, Aggregate.NONE, (*conditions, Condition(ranked, Operator.EQUAL, value)))
    note = f'The {"highest" if highest else "lowest"} "{column.name}" in any one row is {value}.'
    cells = wording.columns[subject].codes[engine.rows(conditions)]
    return Selection(query, note, doubtful=len(np.unique(cells)) < len(cells))  # then a total may have been meant


def _row_word(cue: re.Match[str]) -> str | None:
    """The word before the superlative, such as "who", that asks for a row rather than for the extreme value."""
    found = _ASKS_FOR_A_ROW.search(cue.string, 0, cue.start())
    return found[0] if found else None


def _unnamed_subject(cue: re.Match[str], row_word: str | None, proposed: int, taken: set[int], wording: Wording) -> int:
    """The column that answers "who", or "which book" where the column is Title."""
    if row_word == "who":
        return person_column(proposed, taken, wording)
    names_no_row = proposed in taken or wording.columns[proposed].kind != "text"
    if names_no_row and re.match(r"(?:which|what) [a-z]+ (?:has|had|is|was) ", cue.string):
        return naming_column(proposed, taken, wording)
    return proposed


def _speaks_of_rows(cue: re.Match[str], wording: Wording) -> bool:
    """As in "which film" and "the longest film", of a table called films."""
    nouns = [
        re.match(r"(?:which|what) (\w+)", cue.string),
        re.match(r" (\w+)(?:\W*$| (?:in|by|from|of|with) )", cue.string[cue.end() :]),
    ]
    own = header_terms(wording.table.id) - STOP_TERMS
    return any(noun and own.intersection(terms(noun[1])) for noun in nouns)


def _ranked_column(cue: re.Match[str], proposed: int, asks_for_row: bool, wording: Wording) -> int:
    columns, named = wording.columns, wording.mention_after(cue.end(), skipping=r"(?:the|of|number|amount|\W)*")
    if named and columns[named.column].kind == "date":
        return named.column
    if named and wording.is_amount(named):
        return wording.number_column(cue.end(), named.column)
    if cue[0] not in cues.NEUTRAL_HIGHEST + cues.NEUTRAL_LOWEST:
        by_time = wording.implied_columns("latest") if cue[0] in ("oldest", "youngest") else []
        options = wording.implied_columns(cue[0]) or by_time
    elif named:
        if asks_for_row:
            raise beyond("grouping")  # "the most players"
        options = [named.column]
    elif asks_for_row:  # "who earns the most"
        options = wording.implied_columns(cue.string[: cue.start()])
    else:  # "the highest glucose result"
        later = [mention.column for mention in wording.mentions if mention.span.start > cue.start()]
        options = [index for index in (*later, proposed) if columns[index].kind != "text"][:1]
    if proposed in options:
        return proposed
    if len(options) != 1:
        raise Declined(f'It is not clear which column "{cue[0]}" ranks. Name it, as in "the highest price".')
    return options[0]
