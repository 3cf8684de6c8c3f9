"""Numbers as questions spell them."""

import math
import re
from decimal import Decimal

from nl2sql_kit.text.digits import DecimalMark, Figure, leading_figure

Value = str | int | float
EXACT = 2**53  # from here on, a float cannot hold every whole number

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {word: number for number, word in enumerate(_SMALL.split())} | {
    word: 10 * number for number, word in enumerate(_TENS.split(), start=2)
}
_SCALES = {"thousand": 10**3, "lakh": 10**5, "million": 10**6, "crore": 10**7, "billion": 10**9, "trillion": 10**12}
MULTIPLIERS = _SCALES | {"dozen": 12, "hundred": 100, "k": 10**3, "mn": 10**6, "mln": 10**6, "bn": 10**9}
AFTER_MONEY = {"m": 10**6, "mm": 10**6, "mil": 10**6, "b": 10**9, "tn": 10**12}  # otherwise "5m" may be metres
_PART_OF_A_NUMBER = {*NUMBER_WORDS, *_SCALES, "dozen", "hundred", "half"}

_LEADING_SYMBOL = re.compile(r"^[^\w\s.,(+−–$£¤¥\u20a0-\u20bf-]\s*")  # as in "#3" and "~40"
_NEXT_WORD = re.compile(r"[ -]?([a-z]+?)s?\b", re.IGNORECASE)
_UNIT = re.compile(r"\D*+|\s*+[a-z]++[23]", re.IGNORECASE)  # such as "pts" or "km2"
_MORE_DIGITS = re.compile(r"\s*(?:point|[¼-¾⅐-⅞])(?![a-z])", re.IGNORECASE)


def parse_number(value: Value, mark: DecimalMark = "point") -> float | None:
    """The one number that a value spells, whole: "-3 pts", "$1,200", "5 million", "two hundred". Otherwise None.

    `mark` decides spellings that can be read both ways, such as "1.000".
    """
    if not isinstance(value, str):
        return float(value) if abs(value) < 1e308 else None
    figure = leading_figure(_LEADING_SYMBOL.sub("", value.strip()))
    return _parse_figure(figure, mark) if figure else _parse_words(value)


def _parse_figure(figure: Figure, mark: DecimalMark) -> float | None:
    marks = figure.marks
    if not marks:
        return None
    digits, rest, scale = figure.plain(mark if mark in marks else marks[0]), figure.rest, 1
    multipliers = MULTIPLIERS | AFTER_MONEY if figure.unit not in ("", "%") else MULTIPLIERS
    while (word := _NEXT_WORD.match(rest)) and (word[1].lower() in multipliers or word[0] == "M"):
        scale, rest = scale * multipliers.get(word[1].lower(), 10**6), rest[word.end() :]
    if rest and (not _UNIT.fullmatch(rest) or _goes_on(rest)):
        return None
    number = float(digits) if scale == 1 else float(Decimal(digits) * scale)  # in floats, 1.1 * 100 is not 110
    return number if math.isfinite(number) else None


def _goes_on(rest: str) -> bool:
    """Whether the words after a number are more of it, as in "2 and a half", and so not its unit."""
    words = re.findall("[a-z]+", rest.lower())
    is_fraction = bool(_MORE_DIGITS.match(rest)) and words != ["point"]
    return is_fraction or any(word in _PART_OF_A_NUMBER or word.removesuffix("s") in _SCALES for word in words)


def _parse_words(text: str) -> float | None:
    words = text.lower().replace("-", " ").replace(",", " ").split()
    sign = -1 if words[:1] in (["minus"], ["negative"]) else 1
    words = words[1:] if sign < 0 else words
    if words[:1] == ["a"] and words[1:2] and words[1] in (*_SCALES, "hundred", "dozen"):
        words[0] = "one"
    if not words or words[0] not in NUMBER_WORDS:
        return None
    total, last_scale = 0, math.inf
    while words and words[0] in NUMBER_WORDS:
        group = _take_group(words)
        if not words or words[0] not in _SCALES:
            total += group
            break
        scale = _SCALES[words.pop(0)]
        if scale >= last_scale:
            return None
        total, last_scale = total + group * scale, scale
        _take_and(words)
    return None if _goes_on(" ".join(words)) or any(map(str.isdigit, "".join(words))) else float(sign * total)


def _take_group(words: list[str]) -> int:
    """Remove a number such as "two hundred and fifty" from the front of the words."""
    number = _take_tens(words)
    if words and words[0] in ("hundred", "dozen"):
        number *= MULTIPLIERS[words.pop(0)]
        _take_and(words)
        if words and words[0] in NUMBER_WORDS:
            number += _take_tens(words)
    return number


def _take_tens(words: list[str]) -> int:
    number = NUMBER_WORDS[words.pop(0)]
    if number >= 20 and words and 0 < NUMBER_WORDS.get(words[0], 0) < 10:
        number += NUMBER_WORDS[words.pop(0)]
    return number


def _take_and(words: list[str]) -> None:
    if len(words) > 1 and words[0] == "and" and words[1] in NUMBER_WORDS:
        del words[0]


def tidy(number: float) -> int | float:
    """12.0 as 12."""
    return int(number) if abs(number) < EXACT and number == int(number) else number
