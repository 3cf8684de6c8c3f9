"""Finding each condition's value in the question."""

import math
from itertools import combinations, islice, product

from nl2sql_kit.data.example import Example
from nl2sql_kit.errors import QueryError
from nl2sql_kit.grounding import Grounder
from nl2sql_kit.sql.query import Condition
from nl2sql_kit.tables.cell_index import find_matches
from nl2sql_kit.tables.mentions import whole_mentions, word_mentions
from nl2sql_kit.text.numbers import Value, parse_number
from nl2sql_kit.text.spans import Span, fold, word_spans, words

_OCCURRENCES_TRIED = 5
_ASSIGNMENTS_TRIED = 1000
_LONGEST_NUMBER = 8  # in words: "-", "1", ",", "200", ...


def align(example: Example) -> list[Span | None]:
    """Each value's characters, on word boundaries, or None where the question does not hold it.

    A value that occurs twice takes the place nearest to its column's name, and no two values share a place.
    """
    question = _Question(example.question)
    return _assigned([question.occurrences(each, example) for each in example.gold.conditions], example)


def align_grounded(example: Example) -> list[Span | None]:
    """As `align`, but words also hold a value if they come to it: "2 hours" to 120, or "Muller" to "Müller AG"."""
    question, grounder = _Question(example.question), Grounder(example.question, example.table)

    def places(condition: Condition) -> list[Span]:
        spelled = question.occurrences(condition, example)
        if example.table.columns[condition.column].kind == "text" and spelled:
            return spelled
        return [
            span for span in _value_spans(condition.column, grounder) if _gives(span, condition, grounder)
        ] or spelled

    return _assigned(list(map(places, example.gold.conditions)), example)


def _value_spans(column: int, grounder: Grounder) -> list[Span]:
    cells = grounder.columns[column]
    numbers, dates = [each.span for each in grounder.quantities], [each.span for each in grounder.dates]
    dates += [each.span for each in grounder.decades if not any(map(each.span.overlaps, dates))]
    if cells.kind == "number":
        return numbers + [date for date in dates if not any(map(date.overlaps, numbers))]
    if cells.holds_dates:
        return dates
    if cells.holds_times:
        return grounder.times + [number for number in numbers if not any(map(number.overlaps, grounder.times))]
    matches = [match.span for match in find_matches(grounder.question, grounder.table) if match.column == column]
    return matches or numbers


def _gives(span: Span, condition: Condition, grounder: Grounder) -> bool:
    try:
        value = grounder.ground(condition.column, condition.operator, span).value
    except QueryError:
        return False
    if isinstance(value, int | float) and isinstance(condition.value, float):  # a label may round a converted number
        return math.isclose(value, condition.value, rel_tol=0.005)
    return fold(str(value)) == fold(str(condition.value))


def _assigned(options: list[list[Span]], example: Example) -> list[Span | None]:
    options = [places[:_OCCURRENCES_TRIED] for places in options]
    if all(len(places) <= 1 for places in options):
        return [places[0] if places else None for places in options]
    names = [_mentions(column, example) for column, _, _ in example.gold.conditions]

    def cost(places: tuple[Span | None, ...]) -> tuple[int, int]:
        clashes = sum(first.overlaps(second) for first, second in combinations(filter(None, places), 2))
        return clashes, sum(_distance(place, near) for place, near in zip(places, names, strict=True) if place)

    choices: list[list[Span | None]] = [[*places] or [None] for places in options]
    best = min(islice(product(*choices), _ASSIGNMENTS_TRIED), key=cost)
    return list(best)


def _mentions(column: int, example: Example) -> list[Span]:
    """Where the question spells out the column's header, or failing that, words of it."""
    for find in (whole_mentions, word_mentions):
        if spans := [each.span for each in find(example.question, example.table) if each.column == column]:
            return spans
    return []


def _distance(place: Span, mentions: list[Span]) -> int:
    if any(mention.contains(place) for mention in mentions):
        return 1000  # the "1" of the header "Team 1" is not the value
    # A value follows its column's name more often than it precedes it.
    gaps = (place.start - name.end if name.end <= place.start else 2 * (name.start - place.end) for name in mentions)
    return min(gaps, default=0)


class _Question:
    def __init__(self, text: str) -> None:
        self.text, self.spans = text, word_spans(text)
        self.words = [fold(span.cut(text)) for span in self.spans]

    def find(self, phrase: str) -> list[Span]:
        wanted = words(fold(phrase))
        return [
            Span(self.spans[index].start, self.spans[index + len(wanted) - 1].end)
            for index, word in enumerate(self.words)
            if wanted and word == wanted[0] and self.words[index : index + len(wanted)] == wanted
        ]

    def occurrences(self, condition: Condition, example: Example) -> list[Span]:
        if not isinstance(condition.value, Value):
            return []
        places = self.find(str(condition.value))
        if not places and example.table.types[condition.column] == "real":
            places = self._spellings_of(parse_number(condition.value))
        # The "5" of "1.5" or "5,000" is a last resort.
        return [place for place in places if not self._splits_a_number(place)] or places

    def _spellings_of(self, number: float | None) -> list[Span]:
        places: list[Span] = []
        for index, first in enumerate(self.spans):
            for last in self.spans[index : index + _LONGEST_NUMBER]:
                place = Span(first.start, last.end)
                if number is not None and parse_number(place.cut(self.text)) == number:
                    places.append(place)
                    break
        places = [place for place in places if not self._splits_a_number(place)]
        return [place for place in places if not any(place != other and place.contains(other) for other in places)]

    def _splits_a_number(self, place: Span) -> bool:
        before, after = self.text[: place.start][-2:], self.text[place.end :][:2]
        return any(len(pair) == 2 and pair[0] in ".," and pair[1].isdigit() for pair in (before[::-1], after))
