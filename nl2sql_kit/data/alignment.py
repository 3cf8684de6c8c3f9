"""Finding each condition's value in the question."""

from itertools import combinations, islice, product

from nl2sql_kit.data.example import Example
from nl2sql_kit.sql.query import Condition
from nl2sql_kit.text.numbers import parse_number
from nl2sql_kit.text.spans import Span, fold, word_spans, words

_OCCURRENCES_TRIED = 5
_ASSIGNMENTS_TRIED = 1000
_LONGEST_NUMBER = 8  # in words: "-", "1", ",", "200", ...


def align(example: Example) -> list[Span | None]:
    """Each value's characters, on word boundaries, or None where the question does not hold it.

    A value that occurs twice takes the place nearest to its column's name, and no two values share a place.
    """
    question = _Question(example.question)
    options = [question.occurrences(condition, example)[:_OCCURRENCES_TRIED] for condition in example.gold.conditions]
    if all(len(places) <= 1 for places in options):
        return [places[0] if places else None for places in options]
    names = [question.mentions(example.table.header[column]) for column, _, _ in example.gold.conditions]

    def cost(places: tuple[Span | None, ...]) -> tuple[int, int]:
        clashes = sum(first.overlaps(second) for first, second in combinations(filter(None, places), 2))
        return clashes, sum(_distance(place, near) for place, near in zip(places, names, strict=True) if place)

    choices: list[list[Span | None]] = [[*places] or [None] for places in options]
    best = min(islice(product(*choices), _ASSIGNMENTS_TRIED), key=cost)
    return list(best)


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

    def mentions(self, header: str) -> list[Span]:
        return self.find(header) or [span for word in words(header) if len(word) > 2 for span in self.find(word)]

    def occurrences(self, condition: Condition, example: Example) -> list[Span]:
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
