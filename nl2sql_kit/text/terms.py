"""Terms: words in the form in which a question is matched with cells and headers."""

import re
import unicodedata
from functools import lru_cache

from nl2sql_kit.text.numbers import NUMBER_WORDS
from nl2sql_kit.text.spans import UNSPACED, Span

_TERM = re.compile(
    rf"\d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?(?!\d)|\d+\.\d+|[{UNSPACED}]|(?:[^\W_{UNSPACED}][\u0300-\u036f]*)+"
)
_UNDECOMPOSED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_PLURAL_S = re.compile(r"(?<=..[^s])s$")
_ENDING = re.compile(r"(?<=...)(?:y|ie|(?<=[sxzh])e)$")


@lru_cache(maxsize=1 << 17)
def term_of(word: str) -> str:
    """A word without its case, accents, plural ending or thousands separators."""
    word = word.casefold()
    if not word.isascii():
        letters = unicodedata.normalize("NFKD", word).translate(_UNDECOMPOSED)
        word = "".join(letter for letter in letters if not unicodedata.combining(letter)).replace(" ", "") or word
    if word[0].isdigit():
        word = word.replace(",", "")
        return word.rstrip("0").rstrip(".") if "." in word else word
    if word in NUMBER_WORDS:
        return str(NUMBER_WORDS[word])
    # Singular and plural both lose their ending, so that "city" meets "cities" and "movie" meets "movies".
    word = _PLURAL_S.sub("", word)
    return _ENDING.sub(lambda ending: "" if ending[0] == "e" else "i", word)


def terms(text: str) -> list[str]:
    return list(map(term_of, _TERM.findall(text)))


def term_spans(text: str) -> list[Span]:
    return [Span(*match.span()) for match in _TERM.finditer(text)]


@lru_cache(maxsize=1 << 10)
def located_terms(question: str) -> tuple[tuple[str, ...], tuple[Span, ...]]:
    """The terms and their spans. The encoder and the decoder each ask for a question's several times."""
    spans = tuple(term_spans(question))
    return tuple(term_of(question[start:end]) for start, end in spans), spans


STOP_TERMS = frozenset(
    terms(
        "a all an and any are as at be by did do does for from had has have how in is it its many me much name no not "
        "number of on or s than that the their there this to total was were what when where which who whose with"
    )
)
