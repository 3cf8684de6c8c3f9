"""The decades in a question, and which years one is in a column's terms."""

import re
from typing import NamedTuple

from nl2sql_kit.errors import Ambiguous
from nl2sql_kit.tables.column import Column
from nl2sql_kit.text.dates import DECADE_YEAR
from nl2sql_kit.text.numbers import NUMBER_WORDS
from nl2sql_kit.text.spans import Span

_SPELLED = {f"{word.removesuffix('y')}ies": number for word, number in NUMBER_WORDS.items() if number >= 20}
_DECADE = re.compile(rf"(?<![\w.])(?ai:(?P<digits>{DECADE_YEAR}|\d0)['’]?s|{'|'.join(_SPELLED)})\b")
_CENTURY = 100


class Decade(NamedTuple):
    span: Span
    number: int  # 1980, or only 80


def find_decades(question: str) -> list[Decade]:
    return [
        Decade(Span(*match.span()), int(match["digits"] or _SPELLED[match[0].lower()]))
        for match in _DECADE.finditer(question)
    ]


def first_year(decade: Decade, written: str, cells: Column) -> int:
    """Without a century, it is the decade in which the column has years, or else the one nearest to them."""
    if decade.number >= _CENTURY:
        if decade.number % _CENTURY == 0 and decade.number < 2000:
            raise Ambiguous(f'"{written}" could be ten years or a hundred. Write the first year and the last.')
        return decade.number
    held = cells.decades
    fitting = [first for first in held if first % _CENTURY == decade.number]
    if len(fitting) > 1:
        raise Ambiguous(f'"{written}" has no century, and "{cells.name}" spans several. Write it as "{fitting[-1]}s".')
    return min(range(1000 + decade.number, 2200, _CENTURY), key=lambda first: min(abs(first - each) for each in held))
