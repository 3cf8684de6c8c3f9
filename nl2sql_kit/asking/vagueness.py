"""Words that narrow a question but give nothing to compare with. Leaving one out would silently widen the answer."""

import re

from nl2sql_kit.asking.answer import Clause, Declined
from nl2sql_kit.asking.cues import is_aggregated
from nl2sql_kit.asking.quantities import Quantity
from nl2sql_kit.asking.wording import Wording
from nl2sql_kit.dates import MONTHS, PART_OF_YEAR, WEEKDAY
from nl2sql_kit.matching import header_terms
from nl2sql_kit.text import Span, blanked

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
    r"|\b(?P<period>early|late|mid|(?:start|beginning|middle|end) of)[- ]_+"
    r"|\bin (?:their|his|her) (?:___(?=\W*$)|(?:twen|thir|for|fif|six|seven)ties\b)"
)
_UNDATED = re.compile(
    rf"\b(?:{'|'.join(sorted(MONTHS.keys() - {'may'}))}|(?<=in |of )may|(?<=_ )may|may(?= _)"
    rf"|(?<!\0 )(?:{PART_OF_YEAR}))\b"  # but "shelf H1" is a code
)
_LAST_WORD = re.compile(r"\b(?:is|are|was|were) (?:still |already |now )?([a-z]+)[ ?.!]*$")
# A closing verb, as in "how many lamps were sold", says what every row is about. Nor does a pronoun narrow.
_OF_EVERY_ROW = re.compile(
    r"\w+(?:ed|ing)|bought|sold|made|held|won|paid|sent|spent|taken|given|written|shown|run|done|left|here|available"
    r"|he|she|we|they"
)


def check_precision(wording: Wording, quantities: list[Quantity]) -> None:
    """Decline a number or a date that is given only roughly, or only in part."""
    text = blanked(wording.plain, (quantity.extent for quantity in quantities))
    if rough := _ROUGH.search(text):
        remedy = _GIVE_DATES if rough["period"] else _GIVE_A_BOUND
        raise Declined(f'"{Span(*rough.span()).cut(wording.question)}" is not exact. {remedy}')
    undated = _UNDATED.search(blanked(text, (each.span for each in wording.mentions), "\0"))
    if not undated:
        return
    written, period = Span(*undated.span()).cut(wording.question), "month" if undated[0] in MONTHS else "quarter"
    for column in wording.columns:
        if column.kind == "number" and header_terms(column.name) == {period}:
            raise Declined(f'"{column.name}" holds numbers. Write "{written}" as one, as in "{period} 3".')
    if any(column.holds_dates for column in wording.columns):
        raise Declined(f'"{written}" has no year. Write it as in "{written} 2024".')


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
    if (last := _LAST_WORD.search(text)) and not (_OF_EVERY_ROW.fullmatch(last[1]) or is_aggregated(last[1])):
        span = Span(*last.span(1))
        if not (wording.is_filler(span) or any(each.span.overlaps(span) for each in clauses)):
            raise Declined(f'No column or cell says "{span.cut(wording.question)}". Name the column and its value.')
