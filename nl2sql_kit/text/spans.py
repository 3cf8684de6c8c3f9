"""Words, and the rule by which two texts are equal."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

# Han and kana are written without spaces, so each character is a word.
UNSPACED = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
_WORD = re.compile(rf"(?:[^\W_{UNSPACED}][\u0300-\u036f]*)+|\S")
_WORD_BREAK = re.compile(r"_+|(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
# Control characters, and those that reverse the direction of the text around them.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class Span(NamedTuple):
    """Characters `start` up to, but not including, `end`."""

    start: int
    end: int

    def cut(self, text: str) -> str:
        return text[self.start : self.end]

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end

    def contains(self, other: "Span") -> bool:
        return self.start <= other.start and other.end <= self.end


def outermost(spans: Iterable[Span]) -> set[Span]:
    """The spans that lie inside no longer one."""
    found = set(spans)
    return {span for span in found if not any(other != span and other.contains(span) for other in found)}


def word_spans(text: str) -> list[Span]:
    """Runs of letters and digits, and every other visible character on its own."""
    return [Span(*match.span()) for match in _WORD.finditer(text)]


def words(text: str) -> list[str]:
    return _WORD.findall(text)


def as_words(name: str) -> str:
    """`snake_case` and `camelCase` with spaces between their words."""
    return " ".join(_WORD_BREAK.sub(" ", name).split())


def fold(text: str) -> str:
    """The form in which texts are compared: case folded, with spaces normalised."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)
    return " ".join(text.casefold().split())


def printable(text: str) -> str:
    """The text with control characters spelled out, so that it cannot steer a terminal."""
    return UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
