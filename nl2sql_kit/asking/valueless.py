"""Conditions that name a column but no value: "paid invoices", "no rain", "any goals", "who scored"."""

import re
from collections.abc import Iterator
from typing import Any

from nl2sql_kit.asking.answer import Clause
from nl2sql_kit.asking.cues import ASKS_FOR_ROWS, is_aggregated
from nl2sql_kit.asking.wording import Mention, Wording
from nl2sql_kit.sql.query import Condition, Operator
from nl2sql_kit.tables.column import MISSING, Column
from nl2sql_kit.tables.mentions import header_terms
from nl2sql_kit.text.numbers import Value
from nl2sql_kit.text.spans import Span
from nl2sql_kit.text.terms import terms

_SPELLINGS = (("yes", "no"), ("true", "false"), ("y", "n"))
_MOST_CELLS = 20  # two words in any letter case, and marks for an empty cell
# Goals may also be all 0 and 1, so numbers are a flag only under a header that reads as a state.
_STATE = re.compile(r"(?:is|has|in) .*|(?:.* )?(?:\w{2,}[^e]ed|\w+(?:ive|able)|paid|sold|done)")
_NONE_OF = re.compile(r"\b(?:no|without(?: an?y?)?|out of) $")
_SOME_OF = re.compile(r"\b(?:(?P<any>any)|(?:has|have|had|with|got|won|scored)(?: an?| some)?) $")
_CLAUSE_END = re.compile(r"[ ?.!]*$| (?:in|for) ")
_SIGN_BEFORE = re.compile(r"\b(negative|positive) $")
_SIGN_AFTER = re.compile(r" (?:(?:is|was|are|were) )?(negative|positive)\W*$")
_OPPOSITE_WORD = re.compile(r"\b(?:(?:un|in|dis|non)-?(\w+)|ow(?:e[sd]?|ing)\b|outstanding\b)")
_STATED = re.compile(r"(?: is| of| ?[=:])? ?\b(?:(?P<no>no|false)|yes|true)\b(?! \w+ than)")
# Words that test a count without naming it, with the words of its header, the likeliest first.
_IMPLIED = [
    (re.compile(pattern), terms(headers), operator)
    for pattern, headers, operator in (
        (
            rf"{ASKS_FOR_ROWS}.*\b(scored|(?<=not |n't )score)(?={_CLAUSE_END.pattern})",
            "goals tries runs points",
            Operator.GREATER,
        ),
        (r"\b(sold out)\b", "stock left remaining available", Operator.EQUAL),
    )
]
# @ stands for the column's name.
_ASKS_FOR_IT = re.compile(r"(?:the|all|'s) @(?: of | for |\W*$)|@ (?:status|flag|column)\b|\b(?:whether|if) .*@")
_ASKS_FOR_ONE_THING = re.compile(r"(?:what|how)(?:'s| is| was| did| does| has)\b")


def yes_cell(column: Column) -> Value | None:
    """What a column of yes and no holds for yes. None for any other column."""
    if len(column.distinct) > _MOST_CELLS:
        return None
    if column.kind == "number":
        words = " ".join(re.findall("[A-Z]?[a-z]+|[A-Z]+", column.name)).lower()
        return 1 if column.numbers <= {0, 1, None} and _STATE.fullmatch(words) else None
    held = column.spellings.keys() - MISSING
    for yes, no in _SPELLINGS:
        if held and held <= {yes, no} and held != {"n"}:  # alone, it may as well be north
            return str(column.distinct[column.spellings[yes][0]]) if yes in held else yes
    return None


def valueless_clauses(wording: Wording) -> list[Clause]:
    """A "not" before one of these is applied later, as for any condition."""
    clauses = [*_opposites(wording), *_implied(wording)]
    for mention in wording.mentions:
        clause = (
            _flag(mention, wording) or _zero(mention, wording) or _some(mention, wording) or _sign(mention, wording)
        )
        if clause and not any(clause.span.overlaps(other.span) for other in clauses):
            clauses.append(clause)
    return clauses


def _opposites(wording: Wording) -> Iterator[Clause]:
    """As in "unpaid" or "owed", for the column Paid."""
    for word in _OPPOSITE_WORD.finditer(wording.plain):
        for index, column in enumerate(wording.columns):
            if header_terms(column.name) == set(terms(word[1] or "paid")) and (yes := yes_cell(column)) is not None:
                yield Clause(Condition(index, Operator.NOT_EQUAL, yes), Span(*word.span()))
                break


def _implied(wording: Wording) -> Iterator[Clause]:
    for pattern, headers, operator in _IMPLIED:
        if not (word := pattern.search(wording.plain)):
            continue
        counts = [
            index
            for header in headers
            for index, column in enumerate(wording.columns)
            if column.kind == "number" and header in header_terms(column.name)
        ]
        if counts and not any(mention.column in counts for mention in wording.mentions):
            yield Clause(Condition(counts[0], operator, 0), Span(*word.span(1)))


def _flag(mention: Mention, wording: Wording) -> Clause | None:
    column, (start, end) = wording.columns[mention.column], mention.span
    if mention.share < 1 or (yes := yes_cell(column)) is None:
        return None
    before, after = wording.question[:start].lower(), wording.question[end:].lower()
    is_no = False
    if stated := _STATED.match(after):
        is_no, end = bool(stated["no"]), end + stated.end()
    elif none := _NONE_OF.search(before):
        is_no, start = True, none.start()
    elif (
        _is_asked_for(mention, wording)
        or any(value.column == mention.column for value in wording.values)
        or (column.kind == "number" and re.match(r"\D{0,20}\b[01]\b", after))
    ):
        return None
    return Clause(Condition(mention.column, Operator.NOT_EQUAL if is_no else Operator.EQUAL, yes), Span(start, end))


def _is_asked_for(mention: Mention, wording: Wording) -> bool:
    """As in "how did Ada vote", where yes or no is the answer."""
    text, (start, end) = wording.plain, mention.span
    if _ASKS_FOR_IT.search(f"{text[:start]}@{text[end:]}"):
        return True
    others = {each.column for each in wording.mentions} - {mention.column, *(each.column for each in wording.values)}
    return bool(_ASKS_FOR_ONE_THING.match(text)) and not others and not is_aggregated(text)


def _zero(mention: Mention, wording: Wording) -> Clause | None:
    """Where cells are empty, "no rain" could mean those too, and is left to be declined."""
    column, none = wording.columns[mention.column], _NONE_OF.search(wording.plain, 0, mention.span.start)
    if none and column.kind == "number" and None not in column.numbers:
        return Clause(Condition(mention.column, Operator.EQUAL, 0), Span(none.start(), mention.span.end))
    return None


def _some(mention: Mention, wording: Wording) -> Clause | None:
    """As in "who has assists", of a column that counts them."""
    column, (start, end) = wording.columns[mention.column], mention.span
    some = _SOME_OF.search(wording.plain, 0, start)
    if not some or mention.share < 1 or column.kind != "number":
        return None
    cells: Any = column.comparable
    if (cells < 0).any():  # a measure, not a count
        return None
    if _CLAUSE_END.match(wording.plain, end) or (some["any"] and wording.plain.startswith(" and ", end)):
        return Clause(Condition(mention.column, Operator.GREATER, 0), Span(some.start(), end))
    return None


def _sign(mention: Mention, wording: Wording) -> Clause | None:
    start, end = mention.span
    sign = _SIGN_BEFORE.search(wording.plain, 0, start) or _SIGN_AFTER.match(wording.plain, end)
    if not sign or wording.columns[mention.column].kind != "number":
        return None
    operator = Operator.LESS if sign[1] == "negative" else Operator.GREATER
    return Clause(Condition(mention.column, operator, 0), Span(min(start, sign.start()), max(end, sign.end())))


def marks_no_as_empty(column: Column) -> bool:
    """Whether the column says yes or nothing, so that no comparison can find its other rows."""
    return yes_cell(column) is not None and None in column.stored and len(column.spellings.keys() - MISSING) == 1
