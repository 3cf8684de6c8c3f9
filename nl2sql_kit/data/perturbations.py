"""Changes that keep an example's meaning. They serve both training and the robustness evaluation.

Each takes a labelled example and a source of randomness, and returns None where it does not apply.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from random import Random

from nl2sql_kit.data.alignment import align
from nl2sql_kit.data.example import Example
from nl2sql_kit.sql.query import Condition, Operator
from nl2sql_kit.text.spans import Span, fold
from nl2sql_kit.text.terms import STOP_TERMS, term_of

Perturbation = Callable[[Example, Random], Example | None]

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
        for index, (column, operator, _) in enumerate(example.gold.conditions)
        if operator == Operator.EQUAL and example.table.types[column] == "text"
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


def value_misspelled(example: Example, random: Random) -> Example | None:
    """Drop, double or swap a letter inside a long word of a text value."""
    for index, span in _text_values(example):
        text = span.cut(example.question)
        if long_words := list(re.finditer(r"[^\W\d_]{6,}", text)):
            word = random.choice(long_words)
            at = random.randrange(word.start() + 1, word.end() - 2)
            first, second = text[at], text[at + 1]
            typos = [second, first + first + second] + [second + first] * (first != second)
            return rewritten(example, index, span, text[:at] + random.choice(typos) + text[at + 2 :])
    return None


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
