"""The numbers in a question, each with its scale and unit, and what one is in a column's terms."""

import re
from dataclasses import dataclass, replace
from typing import Any

from nl2sql_kit.grounding.units import SCALES, UNITS, Unit, conversion, scale_of, unit_after
from nl2sql_kit.tables.column import Column
from nl2sql_kit.text.digits import DecimalMark
from nl2sql_kit.text.numbers import NUMBER_WORDS, parse_number
from nl2sql_kit.text.spans import Span
from nl2sql_kit.text.terms import terms

_TENS = "|".join(word for word, number in NUMBER_WORDS.items() if number >= 20)
_ONES = "|".join(word for word, number in NUMBER_WORDS.items() if 0 < number < 10)
_SMALL = rf"(?:(?:{_TENS})[- ](?:{_ONES})|{'|'.join(NUMBER_WORDS)})\b"
_OTHER_WORDS = {"a": 1.0, "an": 1.0, "once": 1.0, "twice": 2.0, "half a": 0.5, "half an": 0.5}
_OTHER_WORDS |= {"a quarter of a": 0.25, "a quarter of an": 0.25}
_NUMBER = re.compile(
    rf"""(?<![\w.])(?<![^\W\d]-)  # not the tail of a code such as "S-103"
    (?P<number> (?:(?<![\w%])[-−])? [$£€¥₹]? (?:\d+(?:[.,]\d+|\ \d{{3}}\b)*(?:e[-+]?\d\d?\b)?|\.\d+)
      | {_SMALL} (?:\ hundred(?=\ thousand)
                  | \ (?:hundred|thousand)\ (?:and\ )?{_SMALL}(?![- ]\w*(?:hundred|sand|llion)))?
      | (?:half\ |a\ quarter\ of\ )?an?(?=\ (?:{"|".join([*SCALES, *UNITS])})\b) | once\b | twice\b )
    (?P<half>\ and\ a\ half\b)? (?:\ ?(?P<scale>{"|".join(SCALES)})\b)?
    (?P<percent>\ ?(?:%|per\ ?cent|pct))? (?P<suffix>[a-z]*)""",
    re.VERBOSE | re.IGNORECASE,
)
RANGE_MIDDLE = re.compile(r"\s*(?:and|to|through|until|or|-|–)\s*(?:the )?", re.IGNORECASE)
_AND_A_HALF = re.compile(r"(?: [a-z]+)? and a half\b", re.IGNORECASE)  # after its unit or scale
_SMALLEST_MILLIONS_COLUMN = 100_000


@dataclass(frozen=True)
class Quantity:
    span: Span
    number: float
    scale: str = ""
    unit: Unit | None = None
    is_percent: bool = False

    @property
    def plain(self) -> float:
        """With no column to compare it with."""
        return self.number * SCALES.get(self.scale, 1)


def find_quantities(question: str, mark: DecimalMark = "point") -> list[Quantity]:
    found: list[Quantity] = []
    for match in _NUMBER.finditer(question):
        written, span = match["number"].lower(), Span(*match.span())
        number = _OTHER_WORDS.get(written, parse_number(written, mark))
        is_decade = match["suffix"] == "s" and written.endswith("0") and len(written) == len("1990")
        if number is None or is_decade:
            continue
        if question[: span.start].lower().endswith(("minus ", "negative ")):
            number = -number
        if match["half"] or _AND_A_HALF.match(question, span.end):
            number += 0.5
        scale, unit = (match["scale"] or "").lower(), unit_after(question, span)
        if scale in ("mm", "b", "tn") and written[0] not in "$£€¥₹":  # millimetres, or a flat's number
            scale = ""
        found.append(Quantity(span, number, scale, unit, bool(match["percent"])))
        if len(found) > 1:
            found[-2:] = _together(found[-2], found[-1], question[found[-2].span.end : span.start])
    return found


def _together(first: Quantity, second: Quantity, between: str) -> list[Quantity]:
    if RANGE_MIDDLE.fullmatch(between):  # "2 to 5 million" and "1 to 2 hours" say their scale and unit once
        scale = first.scale or (second.scale if first.number < second.number else "")
        is_percent = first.is_percent or second.is_percent
        return [replace(first, scale=scale, unit=first.unit or second.unit, is_percent=is_percent), second]
    larger, smaller = first.unit, second.unit
    is_adjacent = re.fullmatch(r" ?[a-z]* ?", between)
    if larger and smaller and is_adjacent and larger.measures == smaller.measures and larger.size > smaller.size:
        total = first.number + second.number * smaller.size / larger.size  # "1 hour 30 minutes"
        return [replace(first, span=Span(first.span.start, second.span.end), number=total)]
    return [first, second]


def scale_factor(quantity: Quantity, column: Column) -> float:
    """From the question's scale and unit to the column's."""
    scale, held, to_unit = quantity.scale, scale_of(column.name), conversion(quantity.unit, column.name) or 1
    if not scale and held == 1:
        return to_unit
    cells: Any = column.comparable
    sizes = abs(cells[abs(cells) > 0])
    low, high = (sizes.min(), sizes.max()) if len(sizes) else (1, 1)
    if not scale:  # 30 is in millions already, but 500,000 is not: take the reading that is nearer to the cells
        number = abs(quantity.number)
        return to_unit / held if number > high and number * number > low * high * held else to_unit
    # Beside small cells, "m" is metres or the column's own millions. Either way, nothing is multiplied.
    says_m = scale == "m" or (SCALES[scale] == SCALES["m"] and "m" in terms(column.name))
    is_a_length = scale == "m" and conversion(quantity.unit, column.name) is not None
    if says_m and held == 1 and (is_a_length or high < _SMALLEST_MILLIONS_COLUMN):
        return to_unit
    return to_unit * SCALES[scale] / held
