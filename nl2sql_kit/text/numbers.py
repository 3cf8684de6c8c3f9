"""Numbers as questions spell them."""

import math
import re

Value = str | int | float

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {word: number for number, word in enumerate(_SMALL.split())} | {
    word: 10 * number for number, word in enumerate(_TENS.split(), start=2)
}

_NUMBER = re.compile(
    r"""(?P<sign>[-−–+]?)\s*(?:[^\w\s.,-]\s*)?(?P<late_sign>[-−]?)  # a sign on either side of a currency symbol
        (?: (?P<grouped>[1-9]\d{0,2}(?:[, '\u00a0\u202f]\d{3})+(?:\.\d+)?)(?!\d)
          | (?P<plain>\d+(?:[.,]\d+)?(?:e[-+]?\d+)?|\.\d+) )
        (?:\D*|\s*[a-z]+[23])                                        # a unit, such as "pts" or "km2"
    """,
    re.VERBOSE | re.IGNORECASE,
)


def parse_number(value: Value) -> float | None:
    """The one number that a value spells, with its sign: "-3 pts", "$1,200", "twenty-one". Otherwise None."""
    if not isinstance(value, str):
        return float(value) if abs(value) < 1e308 else None
    match = _NUMBER.fullmatch(value.strip())
    if not match:
        return _parse_words(value)
    digits = re.sub(r"[^\d.]", "", match["grouped"]) if match["grouped"] else match["plain"].replace(",", ".")
    number = -float(digits) if match["sign"].strip("+") or match["late_sign"] else float(digits)
    return number if math.isfinite(number) else None


def _parse_words(text: str) -> float | None:
    parts = text.lower().replace("-", " ").split()
    if not parts or parts[0] not in NUMBER_WORDS:
        return None
    number = NUMBER_WORDS[parts[0]]
    if number >= 20 and len(parts) > 1 and 0 < NUMBER_WORDS.get(parts[1], 0) < 10:
        number += NUMBER_WORDS[parts[1]]
    return float(number)


def tidy(number: float) -> int | float:
    """12.0 as 12."""
    return int(number) if abs(number) < 2**53 and number == int(number) else number
