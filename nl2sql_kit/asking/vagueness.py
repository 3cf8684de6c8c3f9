"""Words that narrow a question but give nothing to compare with. Leaving one out would silently widen the answer."""

import re
from itertools import pairwise

from nl2sql_kit.asking.answer import Clause, Declined
from nl2sql_kit.asking.cues import ASKS_FOR_ROWS, is_aggregated
from nl2sql_kit.asking.periods import check_periods
from nl2sql_kit.asking.quantities import Quantity
from nl2sql_kit.asking.wording import Wording
from nl2sql_kit.text.dates import WEEKDAY
from nl2sql_kit.text.spans import Span, blanked

_GIVE_DATES = "Give the dates, or add a column that says it."
_GIVE_A_BOUND = 'Give a bound or a range, as in "under 100" or "between 30 and 39".'
# A column may hold words of one family. Then any other word of it is a fair value, though no row has it.
_FAMILIES = [
    (re.compile(rf"(?<!how )(?<!most )(?<!least )\b(?:{words})\b"), remedy)
    for words, remedy in (
        (rf"(?:{WEEKDAY})s?", _GIVE_DATES),
        (r"week(?:day|end)s?", _GIVE_DATES),
        (r"(?:morning|afternoon|evening)s?|noon|midnight|(?<=at )night", _GIVE_DATES),
        (r"spring|summer|autumn|winter|(?<=in )fall|(?<=the )fall", _GIVE_DATES),
        (
            r"cheap|expensive|big|large|small|medium|long|short|tall|heavy|young|old|good|bad|popular|recent(?:ly)?"
            r"|(?<!the )(?:high|low)|many|few|several|lots|dozens?",
            _GIVE_A_BOUND,
        ),
    )
]
# _ stands for a number or a date, with its comparison.
_MEASURED = re.compile(r"_ ?(?:\S+ )?(?:long|tall|high|old)\b")
_ROUGH = re.compile(
    r"\b(?:about|around|roughly|approximately|nearly|almost|close to) _+|_+[- ]figures?\b"
    r"|\b(?P<period>early|late|mid|(?:start|beginning|middle|end|week|half) of)[- ]_+"
    r"|\bin (?:their|his|her) (?:___(?=\W*$)|(?:twen|thir|for|fif|six|seven)ties\b)"
)
_LAST_WORD = re.compile(r"\b(?:is|are|was|were) (?:still |already |now )?([a-z]+)[ ?.!]*$")
# A closing verb, as in "how many lamps were sold", says what every row is about. Nor does a pronoun narrow.
_OF_EVERY_ROW = re.compile(
    r"\w+(?:ed|ing)|bought|sold|made|held|won|paid|sent|spent|taken|given|written|shown|run|done|left|here|available"
    r"|he|she|we|they"
)
# These verbs do narrow: they say how things turned out for some of the rows.
_OUTCOME = re.compile(
    rf"{ASKS_FOR_ROWS}.*\b((?P<of_a_test>passed|failed)|qualified|graduated|cancell?ed|delayed|returned|refunded"
    r"|approved|rejected|resolved|completed|expired|injured|retired|resigned|promoted|survived|died)"
    r"(?(of_a_test)[\0 ]*)(?: (?:in|for|from) (?:the )?[\0 ]+)?[ ?.!]*$"
)


def check_precision(wording: Wording, quantities: list[Quantity]) -> None:
    """Decline a number or a date that is given only roughly, or only in part."""
    text = blanked(wording.plain, (quantity.extent for quantity in quantities))
    if rough := _ROUGH.search(text):
        remedy = _GIVE_DATES if rough["period"] else _GIVE_A_BOUND
        raise Declined(f'"{Span(*rough.span()).cut(wording.question)}" is not exact. {remedy}')
    for low, high in pairwise(quantities):
        if high.closes_range and high.number is None and not low.is_date:
            raise Declined(f'"{high.extent.cut(wording.question)}" begins with part of a date. Write both in full.')
    check_periods(blanked(text, (each.span for each in wording.mentions), "\0"), wording)


def check_nothing_is_left_out(clauses: list[Clause], wording: Wording, quantities: list[Quantity]) -> None:
    """Decline a reading that ignores such a word, or takes it for a value of a column that holds nothing like it."""
    known = [*(each.span for each in wording.mentions), *(each.span for each in clauses if each.in_table)]
    text = blanked(blanked(wording.plain, known, "\0"), (quantity.extent for quantity in quantities))
    text = blanked(text, (Span(*each.span()) for each in _MEASURED.finditer(text)))
    for family, remedy in _FAMILIES:
        for span in (Span(*word.span()) for word in family.finditer(text)):
            clause = next((each for each in clauses if each.span.overlaps(span)), None)
            if clause and (
                clause.span != span or any(map(family.fullmatch, wording.columns[clause.condition.column].spellings))
            ):
                continue
            raise Declined(f'No cell says "{span.cut(wording.question)}". {remedy}')
    last = _LAST_WORD.search(text)
    if last and (_OF_EVERY_ROW.fullmatch(last[1]) or is_aggregated(last[1])):
        last = None
    for span in (Span(*word.span(1)) for word in (last, _OUTCOME.search(text)) if word):
        if not (wording.is_filler(span) or any(each.span.overlaps(span) for each in clauses)):
            raise Declined(f'No column or cell says "{span.cut(wording.question)}". Name the column and its value.')
