"""What a question's wording holds against a whole query. No head can see this, since each scores one slot."""

from typing import NamedTuple

from nl2sql_kit.decoders.search import Hypothesis
from nl2sql_kit.sql.query import Aggregate
from nl2sql_kit.tables.cell_index import Closeness, find_matches
from nl2sql_kit.tables.mentions import header_terms, header_words
from nl2sql_kit.tables.table import Table
from nl2sql_kit.text.spans import Span, outermost
from nl2sql_kit.text.terms import STOP_TERMS, term_spans, terms


class Doubts(NamedTuple):
    unused_headers: int  # spelled out in the question, yet neither selected nor tested
    unused_words: int  # of the question, found only in the headers of such columns
    unused_cells: int  # spelled out in the question, yet in no condition
    counts_figures: int  # "how many points" asks for the cell, even where "12 (3)" makes the column text


class Mentions:
    """The headers, words of headers and cells that one question spells out."""

    def __init__(self, question: str, table: Table) -> None:
        self._columns, self._names = table.columns, list(map(header_terms, table.header))
        written, spans = terms(question), term_spans(question)
        telling = frozenset().union(*self._names) - STOP_TERMS
        self._words = [(term, span) for term, span in zip(written, spans, strict=True) if term in telling]
        headers = [
            (column, Span(spans[first].start, spans[first + len(name) - 1].end))
            for column, name in enumerate(map(header_words, table.header))
            if not STOP_TERMS.issuperset(name)
            for first in range(len(written))
            if written[first : first + len(name)] == name
        ]
        longest = outermost(span for _, span in headers)  # "home team score" does not name "Home team"
        self._headers = [(column, span) for column, span in headers if span in longest]
        cells = outermost(match.span for match in find_matches(question, table) if match.closeness == Closeness.EXACT)
        self._cells = [(frozenset(terms(span.cut(question))), span) for span in cells]

    def doubts_about(self, hypothesis: Hypothesis) -> Doubts:
        selected = self._columns[hypothesis.select_column]
        columns = {hypothesis.select_column, *(option.condition.column for option in hypothesis.options)}
        explained = STOP_TERMS.union(*(self._names[column] for column in columns))

        def is_free(span: Span) -> bool:
            return not any(option.span.overlaps(span) for option in hypothesis.options)

        return Doubts(
            len({column for column, span in self._headers if column not in columns and is_free(span)}),
            len({term for term, span in self._words if term not in explained and is_free(span)}),
            sum(not cell <= explained and is_free(span) for cell, span in self._cells),
            int(hypothesis.aggregate == Aggregate.COUNT and selected.kind == "text" and selected.is_mostly_digits),
        )
