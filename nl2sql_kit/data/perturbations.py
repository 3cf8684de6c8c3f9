"""Changes to an example, and to its label where that follows. They serve both training and the robustness evaluation.

Each takes a labelled example and a source of randomness, and returns None where it does not apply.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from random import Random

from nl2sql_kit.data.alignment import align, align_grounded
from nl2sql_kit.data.example import Example
from nl2sql_kit.sql.query import Condition, Operator, Query, Refusal
from nl2sql_kit.tables.mentions import header_words, word_mentions
from nl2sql_kit.tables.views import ROWS
from nl2sql_kit.text.numbers import Value
from nl2sql_kit.text.spans import Span, fold
from nl2sql_kit.text.terms import STOP_TERMS, term_of

Perturbation = Callable[[Example, Random], Example | None]

_LONGEST_VALUE = 50  # in characters
_EMPTY_NAMES = ("data", "data", "Sheet1", "t", "export", "table", "Book2", "report 2025")
_DISTRACTORS = {
    "Internal ref": lambda random: f"X{random.randrange(10**5):05}Q",
    "Last edited by": lambda random: random.choice(["import job", "nightly sync", "web form"]),
    "Checksum": lambda random: random.randrange(10**6, 10**7),
    "Audit flag": lambda random: random.choice(["unchecked", "rechecked", "queued"]),
    "Batch": lambda random: f"lot {random.choice('QXZ')}{random.randrange(100)}",
    "Sort key": lambda random: random.randrange(10**5, 10**6),
    "Shelf mark": lambda random: f"{random.choice(['QA', 'ZB', 'XK'])}{random.randrange(1000)}",
}


def text_equalities(example: Example) -> list[int]:
    return [
        index
        for index, (column, operator, value) in enumerate(example.gold.conditions)
        if operator == Operator.EQUAL and example.table.types[column] == "text" and isinstance(value, Value)
    ]


def without_rows_of(example: Example, index: int) -> Example:
    column, _, value = example.gold.conditions[index]
    wanted = fold(str(value))
    rows = [row for row in example.table.rows if fold(str(row[column])) != wanted]
    return replace(example, table=replace(example.table, rows=rows))


def value_absent(example: Example, random: Random) -> Example | None:
    """Remove the rows that hold one of the text values."""
    indexes = text_equalities(example)
    return without_rows_of(example, random.choice(indexes)) if indexes else None


def value_swapped(example: Example, random: Random) -> Example | None:
    """Put another cell of its column in the place of each text value."""
    values = sorted(_text_values(example), key=lambda value: value[1], reverse=True)  # so that no span moves
    if not values or any(later.overlaps(earlier) for (_, later), (_, earlier) in pairwise(values)):
        return None
    for index, span in values:
        column = example.table.columns[example.gold.conditions[index].column]
        cells = [str(cell).strip() for cell in column.distinct if cell is not None]
        if cells := [cell for cell in cells if len(cell) <= _LONGEST_VALUE and any(map(str.isalnum, cell))]:
            example = rewritten(example, index, span, random.choice(cells))
    return example


def value_misspelled(example: Example, random: Random) -> Example | None:
    """Drop, double or swap a letter inside a long word of a text value."""
    for index, span in _text_values(example):
        text = span.cut(example.question)
        if long_words := list(re.finditer(r"[^\W\d_]{6,}", text)):
            word = random.choice(long_words)
            return rewritten(example, index, span, _misspelled(text, word, random))
    return None


def question_misspelled(example: Example, random: Random) -> Example | None:
    """Drop, double or swap a letter inside a long lower-case word that is no value."""
    values = list(filter(None, align_grounded(example)))
    words = re.finditer(r"\b[a-z]{6,}\b", example.question)
    free = [word for word in words if not any(Span(*word.span()).overlaps(value) for value in values)]
    return replace(example, question=_misspelled(example.question, random.choice(free), random)) if free else None


def _misspelled(text: str, word: re.Match[str], random: Random) -> str:
    at = random.randrange(word.start() + 1, word.end() - 2)
    first, second = text[at], text[at + 1]
    typos = [second, first + first + second]
    if first != second:
        typos.append(second + first)
    return text[:at] + random.choice(typos) + text[at + 2 :]


def value_partial(example: Example, random: Random) -> Example | None:
    """Keep only the first or last word of a name, if no other cell of the column has that word."""
    for index, span in _text_values(example):
        name, column = span.cut(example.question), example.gold.conditions[index].column
        parts = name.split()
        others = {
            word for cell in example.table.columns[column].spellings if cell != fold(name) for word in cell.split()
        }
        ends = [part for part in (parts[0], parts[-1]) if len(part) > 3 and fold(part) not in others]
        ends = [part for part in ends if term_of(part) not in STOP_TERMS]
        if 2 <= len(parts) <= 3 and all(map(str.isalpha, parts)) and ends:
            return rewritten(example, index, span, random.choice(ends))
    return None


def columns_shuffled(example: Example, random: Random) -> Example | None:
    width = len(example.table.header)
    return _reordered(example, random.sample(range(width), width))


def distractor_columns(example: Example, random: Random) -> Example | None:
    """Insert three columns that no question is about."""
    table, names = example.table, random.sample(sorted(_DISTRACTORS), 3)
    wider = replace(
        table,
        header=[*table.header, *names],
        types=[*table.types, *("real" if isinstance(_DISTRACTORS[name](random), int) else "text" for name in names)],
        rows=[[*row, *(_DISTRACTORS[name](random) for name in names)] for row in table.rows],
    )
    order = list(range(len(table.header)))
    for column in range(len(table.header), len(wider.header)):
        order.insert(random.randint(0, len(order)), column)
    return _reordered(replace(example, table=wider), order)


def column_missing(example: Example, random: Random) -> Example | None:
    """Take away a column that the question names and the query needs, so that the table cannot answer."""
    words: dict[int, set[str]] = {}
    for column, span in word_mentions(example.question, example.table):
        words.setdefault(column, set()).add(term_of(span.cut(example.question)))
    table_name = set(header_words(example.table.id))

    def is_irreplaceable(column: int) -> bool:
        # Another header with the same word might serve, and so might any column for a word such as "orders".
        elsewhere = table_name.union(STOP_TERMS, *(found for other, found in words.items() if other != column))
        return bool(words.get(column, set()) - elsewhere)

    needed = [column for column in sorted(set(example.gold.columns)) if is_irreplaceable(column)]
    if not needed or len(example.table.header) < 3:
        return None
    lost = random.choice(needed)
    table = example.table.with_columns([column for column in range(len(example.table.header)) if column != lost])
    return replace(example, table=table, query=Query(ROWS, declined=Refusal.MISSING), untaught=())


def table_unnamed(example: Example, random: Random) -> Example | None:
    """Give the table a name that says nothing, as a DataFrame or a new sheet has."""
    return replace(example, table=replace(example.table, id=random.choice(_EMPTY_NAMES)))


def lower_case(example: Example, random: Random) -> Example | None:
    """Lower-case the question and remove its punctuation, except inside values."""
    inside = {position for span in align(example) if span for position in range(*span)}
    kept = (each if each.isalnum() or at in inside else " " for at, each in enumerate(example.question))
    question = " ".join("".join(kept).lower().split())
    return replace(example, question=question) if question else None


def rewritten(example: Example, index: int, span: Span, text: str, *conditions: Condition) -> Example:
    """Put `text` in place of a span, and `conditions` in place of one condition; by default, one with that text."""
    old = example.gold.conditions
    new = (*old[:index], *(conditions or [old[index]._replace(value=text)]), *old[index + 1 :])
    question = example.question[: span.start] + text + example.question[span.end :]
    return replace(example, question=question, query=replace(example.gold, conditions=new))


def _text_values(example: Example) -> list[tuple[int, Span]]:
    spans = align(example)
    return [(index, span) for index in text_equalities(example) if (span := spans[index])]


def _reordered(example: Example, order: list[int]) -> Example:
    query = example.gold.renumbered({column: position for position, column in enumerate(order)})
    return replace(example, table=example.table.with_columns(order), query=query)
