"""Numbers written in digits. Cells and the values in queries are both read by this one grammar."""

import re
from typing import Literal, NamedTuple

DecimalMark = Literal["point", "comma"]
DECIMAL_MARKS: dict[DecimalMark, str] = {"point": ".", "comma": ","}
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}

# Arrow runs these two patterns as well, so they keep to what RE2 knows.
GROUPING = "'’ \u00a0\u202f"
DIGITS = f"(?P<digits>[.,]?[0-9](?:[0-9.,{GROUPING}]*[0-9])?(?:[eE][-+]?[0-9]{{1,3}})?)"

UNIT = r"[A-Z]{0,2}[$£¤¥\u20a0-\u20bf]|%|USD|EUR|GBP|CHF|JPY|CAD|AUD|SEK|NOK|DKK|PLN|INR|CNY|kr\.?|zł"
_FIGURE = re.compile(
    rf"(?P<open>\()?(?P<sign>[-−–+])?\s*+(?P<before>{UNIT})?\s*+(?P<late_sign>[-−(])?{DIGITS}"
    rf"(?:\s*+(?P<after>{UNIT})(?!\w))?(?P<close>\)|-$)?"
)
# A float would damage these: a leading zero, over 15 digits, or a part number such as 12E3.
_CODE = re.compile(rf"0[0-9].*|[0-9]{{16,}}|(?:[0-9]{{1,3}}[.,{GROUPING}]){{5,}}[0-9]{{3}}|[0-9]+E[0-9]+")
_LONGEST = 100  # characters


def _spelling(group: str, decimal: str) -> re.Pattern[str]:
    separator = f"[{group}{GROUPING}]"
    grouped = rf"[1-9][0-9]{{0,2}}(?:{separator}[0-9]{{2,3}})*{separator}[0-9]{{3}}"
    return re.compile(rf"(?:[0-9]*|{grouped})(?:[{decimal}][0-9]+)?(?:[eE][-+]?[0-9]+)?")


_SPELLINGS: dict[DecimalMark, re.Pattern[str]] = {"point": _spelling(",", "."), "comma": _spelling(".", ",")}


class Figure(NamedTuple):
    digits: str  # with their separators and exponent
    unit: str  # a currency or a percent sign, if any
    is_negative: bool
    has_lone_bracket: bool
    rest: str  # the text after it

    @property
    def marks(self) -> list[DecimalMark]:
        """The decimal marks under which the digits are a number."""
        return [mark for mark, spelling in _SPELLINGS.items() if spelling.fullmatch(self.digits)]

    @property
    def is_code(self) -> bool:
        return bool(_CODE.fullmatch(self.digits))

    def plain(self, mark: DecimalMark) -> str:
        """The number as Python spells it."""
        digits = "".join(each for each in self.digits if each not in separators(mark)).replace(",", ".")
        return f"-{digits}" if self.is_negative else digits


def separators(mark: DecimalMark) -> str:
    """The characters that may stand between thousands."""
    return GROUPING + ("," if mark == "point" else ".")


def with_ascii_digits(text: str) -> str:
    """With full-width characters, and the digits of every script, as ASCII's."""
    if text.isascii():
        return text
    return re.sub(r"\d", lambda digit: str(int(digit[0])), text.translate(_FULL_WIDTH))


def leading_figure(text: str) -> Figure | None:
    """The figure that the text starts with: "-3", "$1,200.50", "(4.00)", "1 200,5 €", "1e5"."""
    parts = _FIGURE.match(with_ascii_digits(text[:_LONGEST]))
    if not parts:
        return None
    opens, closes = "(" in (parts["open"], parts["late_sign"]), parts["close"] == ")"
    has_minus = parts["sign"] not in (None, "+") or parts["late_sign"] not in (None, "(") or parts["close"] == "-"
    unit = parts["before"] or parts["after"] or ""
    return Figure(parts["digits"], unit, has_minus or (opens and closes), opens != closes, text[parts.end() :])
