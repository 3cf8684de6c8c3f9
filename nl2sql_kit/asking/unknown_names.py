"""Words that look like values but are nowhere in the table. Leaving one out would silently widen the answer."""

import re
from collections.abc import Iterator

from nl2sql_kit.asking.wording import Wording
from nl2sql_kit.text.spans import Span
from nl2sql_kit.text.terms import STOP_TERMS, terms

_QUOTED = re.compile(r"""(?<!\w)["“'‘](.+?)["”'’](?!\w)""")
_CODE = re.compile(r"\b[^\W\d]+-?\d[\w-]*")
_NARROWING = re.compile(r"(?:^which|^list(?: the| all)?|how many) ([a-z]*[^s\W]) (\w+s)\b", re.IGNORECASE)


def unknown_names(wording: Wording) -> list[Span]:
    question = wording.question
    found = [Span(*match.span(1)) for match in _QUOTED.finditer(question)]
    found += [Span(*match.span()) for match in _CODE.finditer(question)]
    found += [*_capitalised(wording), *_narrowing(wording)]
    taken = [each.span for each in wording.mentions] + [value.span for value in wording.values]
    merged: list[Span] = []
    for span in sorted(span for span in found if not any(map(span.overlaps, taken))):
        if merged and not question[merged[-1].end : span.start].strip(" .-&"):
            merged[-1] = Span(merged[-1].start, max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return merged


def _capitalised(wording: Wording) -> Iterator[Span]:
    question = wording.question
    if any(map(str.islower, question.split())):  # in a title or a shout, capitals mean nothing
        for span in wording.spans[1:]:
            starts_a_sentence = question[: span.start].rstrip().endswith(("?", "!"))
            if question[span.start].isupper() and not starts_a_sentence and not wording.is_filler(span):
                yield span


def _narrowing(wording: Wording) -> Iterator[Span]:
    """As in "which unpaid invoices"."""
    for match in _NARROWING.finditer(wording.question):
        word, noun = Span(*match.span(1)), Span(*match.span(2))
        names_the_rows = wording.is_filler(noun) and STOP_TERMS.isdisjoint(terms(match[2]))
        if (
            names_the_rows
            and not wording.is_filler(word)
            and not any(word.overlaps(each.span) for each in wording.matches)
        ):
            yield word
