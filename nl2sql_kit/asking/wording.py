"""A question seen against a table: which words name columns, which are cells, and which are left to the language."""

import re
from functools import cached_property
from typing import NamedTuple

from nl2sql_kit.asking.cues import AMOUNT_TERMS, CUE_TERMS, IDENTIFIER_TERMS, IMPLIED_HEADERS
from nl2sql_kit.tables.cell_index import Closeness, Match, find_matches
from nl2sql_kit.tables.mentions import header_terms, header_words
from nl2sql_kit.tables.table import Table
from nl2sql_kit.text.numbers import NUMBER_WORDS, parse_number
from nl2sql_kit.text.spans import Span, blanked, fold, outermost
from nl2sql_kit.text.terms import STOP_TERMS, term_spans, terms

_HIDDEN = "\0"
_FUNCTION_WORDS = STOP_TERMS - {"name", "number", "total"}


class Mention(NamedTuple):
    """Words of the question that are words of a header."""

    column: int
    span: Span
    share: float  # of the header's words


class Wording:
    def __init__(self, question: str, table: Table) -> None:
        self.question, self.table, self.columns = question, table, table.columns
        self.terms, self.spans = terms(question), term_spans(question)
        self.matches = find_matches(question, table)

    @cached_property
    def values(self) -> list[Match]:
        """Text cells that the question surely names, the longest where they overlap."""
        named = [match for match in self.matches if self._is_sure(match)]
        longest = outermost(match.span for match in named)
        named = [match for match in named if match.span in longest]
        headers = [each.span for each in self._header_runs if each.share == 1]
        return [match for match in named if not any(span.contains(match.span) for span in headers)]

    @cached_property
    def mentions(self) -> list[Mention]:
        """From left to right, and the fullest where several headers share words."""
        runs = [run for run in self._header_runs if not any(value.span.contains(run.span) for value in self.values)]
        longest = outermost(run.span for run in runs)
        runs = [run for run in runs if run.span in longest]
        return sorted(runs, key=lambda run: (run.span.start, -run.share))

    @cached_property
    def plain(self) -> str:
        """The question in lower case, with cells and headers hidden, so that a "Price per unit" is not a cue."""
        lower = "".join(each.lower() if len(each.lower()) == 1 else each for each in self.question.replace("’", "'"))
        hidden = [each.span for each in self.mentions if each.share == 1 or " " in each.span.cut(self.question)]
        return blanked(lower, [*hidden, *(value.span for value in self.values)], _HIDDEN)

    def implied_columns(self, text: str) -> list[int]:
        """The columns of numbers or dates that words such as "older" or "cost" point to."""
        wanted = frozenset().union(*(IMPLIED_HEADERS.get(word, ()) for word in re.findall("[a-z]+", text)))
        return [
            index
            for index, column in enumerate(self.columns if wanted else ())
            if (column.kind == "number" and wanted & header_terms(column.name))
            or (column.kind == "date" and "date" in wanted)
        ]

    def is_identifier(self, column: int) -> bool:
        return not IDENTIFIER_TERMS.isdisjoint(header_words(self.table.header[column]))

    def is_amount(self, mention: Mention) -> bool:
        """Whether "how many" before these words means the column's numbers: "goals", but not "tickets" by number."""
        column, written = self.columns[mention.column], mention.span.cut(self.question).lower()
        if column.kind != "number" or self.is_identifier(mention.column):
            return False
        plurals = [word for word in written.split() if word.endswith("s")]
        is_plural_too = any(word in column.name.lower() for word in plurals)
        return is_plural_too or not plurals or bool(AMOUNT_TERMS & header_terms(column.name))

    def number_column(self, position: int, proposed: int) -> int:
        """The column of numbers that is named next, or else the proposed one."""
        named = self.mention_after(position)
        alike = [each.column for each in self.mentions if named and each[1:] == named[1:]]
        options = [*sorted(alike, key=lambda column: column != proposed), proposed]
        # If none holds numbers, the engine will say which cell is in the way.
        return next((column for column in options if self.columns[column].kind == "number"), options[0])

    def is_filler(self, span: Span) -> bool:
        """Whether the words belong to the language or name the table or a column, and so are no value."""
        is_grade = span.start > 0 and re.fullmatch("[A-HJ-Z][-+]?", span.cut(self.question))
        return not is_grade and self._filler.issuperset(terms(span.cut(self.question)))

    def mention_after(self, position: int, skipping: str = r"(?:the|of|number|amount|total|\W)*") -> Mention | None:
        """The column that is named next, with nothing but `skipping` in between."""
        following = [each for each in self.mentions if each.span.start >= position]
        if following and re.fullmatch(skipping, self.plain[position : following[0].span.start]):
            return following[0]
        return None

    @cached_property
    def _filler(self) -> frozenset[str]:
        return STOP_TERMS.union(CUE_TERMS, terms(self.table.id), *map(header_terms, self.table.header))

    @cached_property
    def _header_runs(self) -> list[Mention]:
        runs, asked = [], set(self.terms)
        for column, header in enumerate(self.table.header):
            name = header_terms(header)
            if name.isdisjoint(asked):
                continue
            own, first = set(header_words(header)), 0
            for index, term in enumerate([*self.terms, ""]):
                if term not in own:
                    used = name.intersection(self.terms[first:index])
                    if used and (used == name or not (used <= CUE_TERMS or all(map(str.isdigit, used)))):
                        span = Span(self.spans[first].start, self.spans[index - 1].end)
                        # The "no" of "no more than" does not name a column "No.", but that of "no. 7" does.
                        stands_out = re.match(r"[A-Z]|\w+\.? ?\d", self.question[span.start :]) and span.start > 0
                        if stands_out or not name <= _FUNCTION_WORDS:
                            runs.append(Mention(column, span, len(used) / len(name)))
                    first = index + 1
        return runs

    def _is_sure(self, match: Match) -> bool:
        written = match.span.cut(self.question)
        if self.columns[match.column].kind != "text":
            return False
        if not any(map(str.isalpha, written)):  # a bare 7 may as well be a quantity, but "3-1" is a cell
            return match.closeness == Closeness.EXACT and parse_number(written) is None
        if set(re.split("[- ]", written.lower())) <= NUMBER_WORDS.keys() and fold(written) != fold(match.cell):
            return False  # and so may "seven", unless a cell spells it out too
        capitalised = match.span.start > 0 and written[0].isupper() and not self.question.isupper()
        if match.closeness == Closeness.PARTIAL:
            return capitalised and not self.is_filler(match.span)
        if (STOP_TERMS | CUE_TERMS).issuperset(terms(written)):
            return capitalised and written == match.cell
        return capitalised or fold(written) == fold(match.cell) or terms(written) == terms(match.cell)
