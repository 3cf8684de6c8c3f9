"""Units and scales, so that "over 2 hours" can be compared with a column of minutes."""

import re
from itertools import takewhile
from typing import NamedTuple

from nl2sql_kit.text.numbers import AFTER_MONEY, MULTIPLIERS
from nl2sql_kit.text.spans import Span, as_words


class Unit(NamedTuple):
    measures: str
    size: float  # in seconds, metres, kilograms, litres or months


UNITS = {
    word: Unit(measures, size)
    for measures, sizes in {
        "time": {
            "ms millisecond milliseconds": 1e-3,
            "sec secs second seconds": 1,
            "min mins minute minutes": 60,
            "h hr hrs hour hours": 3600,
            "day days": 86_400,
            "week weeks": 604_800,
        },
        "length": {
            "mm millimetre millimetres millimeter millimeters": 1e-3,
            "cm centimetre centimetres centimeter centimeters": 1e-2,
            "m metre metres meter meters": 1,
            "km kilometre kilometres kilometer kilometers": 1e3,
            "inch inches": 0.0254,
            "ft foot feet": 0.3048,
            "mi mile miles": 1609.344,
        },
        "mass": {
            "mg milligram milligrams": 1e-6,
            "g gram grams": 1e-3,
            "kg kilo kilos kilogram kilograms": 1,
            "tonne tonnes": 1e3,
            "oz ounce ounces": 0.028349523125,
            "lb lbs pound pounds": 0.45359237,
        },
        "volume": {
            "ml millilitre millilitres milliliter milliliters": 1e-3,
            "cl": 1e-2,
            "l litre litres liter liters": 1,
        },
        "calendar time": {"month months": 1.0, "yr yrs year years": 12.0},
    }.items()
    for words, size in sizes.items()
    for word in words.split()
}
SCALES = MULTIPLIERS | AFTER_MONEY | {"grand": 10**3}

_HEADER_SCALE = re.compile(
    r"\b(dozen|thousand|million|billion|trillion|mn|bn)s?\b|(?:[$£€¥₹]|\b(?:usd|eur|gbp)) ?(k|m)\b"
    r"|\b(k)\)?$|(?<![\d,. ]) ?'?(000)s?\b"
)
_WORD = re.compile(r"[A-Za-z]+\b(?!/| per | an hour)")
_RATIO = re.compile(r"/|\bper\b|[²³]|\bsq\b|\bsquare\b")
# Elsewhere in a header, these are a minimum, an ordinal, a day of the month and the like.
_ONLY_IN_BRACKETS = frozenset("min second day week month yr year h m g l".split())


def unit_after(question: str, number: Span) -> Unit | None:
    """The number's span may hold its unit, as in "2h", or end before it."""
    words = _WORD.finditer(question, number.start)
    near = [word[0].lower() for word in takewhile(lambda word: word.start() <= number.end + 1, words)]
    return next(filter(None, map(UNITS.get, near)), None)


def unit_of(header: str) -> Unit | None:
    """As in "Runtime (min)", "rain_mm" and "Hours Spent"."""
    header = as_words(header).lower()
    words = re.findall(r"[(\[]\s*(?:in )?(\w+)\.?\s*[)\]]", header)
    words += [word for word in re.findall(r"\w+", header) if word not in _ONLY_IN_BRACKETS]
    words += re.findall(r" (min|h|m|g|l)$", header)
    return None if _RATIO.search(header) else next(filter(None, map(UNITS.get, words)), None)


def scale_of(header: str) -> float:
    """As in "Viewers (millions)", "GDP ($bn)" and "Sales (000s)"."""
    header = as_words(header).lower()
    is_rate_or_kelvin = re.search(r"/|\bper\b|\btemp", header)
    found = None if is_rate_or_kelvin else _HEADER_SCALE.search(header)
    return SCALES.get(found[found.lastindex or 0], 1e3) if found else 1


def conversion(asked: Unit | None, header: str) -> float | None:
    """The factor from the question's unit to the header's, if both state one and they measure the same."""
    held = asked and unit_of(header)
    return asked.size / held.size if asked and held and asked.measures == held.measures else None
