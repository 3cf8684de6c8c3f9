"""What a question's wording holds against a whole query. No head can see this, since each scores one slot."""

from typing import NamedTuple

from nl2sql_kit.decoders.search import Hypothesis
from nl2sql_kit.sql.query import Aggregate
from nl2sql_kit.tables.cell_index import Closeness, find_matches
from nl2sql_kit.tables.mentions import header_terms, whole_mentions, word_mentions
from nl2sql_kit.tables.table import Table
from nl2sql_kit.text.spans import Span, outermost
from nl2sql_kit.text.terms import STOP_TERMS, term_of, terms


class Doubts(NamedTuple):
    unused_headers: int  # spelled out in the question, yet neither selected nor tested
    unused_words: int  # of the question, found only in the headers of such columns
    unused_cells: int  # spelled out in the question, yet in no condition
    counts_figures: int  # "how many points" asks for the cell, even where "12 (3)" makes the column text


class Mentions:
    """The headers, words of headers and cells that one question spells out."""

    def __init__(self, question: str, table: Table) -> None:
        self._columns, self._names = table.columns, list(map(header_terms, table.header))
        telling = [
            (term_of(span.cut(question)), span) for span in {each.span for each in word_mentions(question, table)}
        ]
        self._words = [(term, span) for term, span in telling if term not in STOP_TERMS]
        headers = [each for each in whole_mentions(question, table) if not self._names[each.column] <= STOP_TERMS]
        longest = outermost(span for _, span in headers)  # "home team score" does not name "Home team"
        self._headers = [(column, span) for column, span in headers if span in longest]
        cells = outermost(match.span for match in find_matches(question, table) if match.closeness == Closeness.EXACT)
        self._cells = [(frozenset(terms(span.cut(question))), span) for span in cells]

    def doubts_about(self, hypothesis: Hypothesis) -> Doubts:
        selected = self._columns[hypothesis.select_column]
        columns = set(hypothesis.query.columns)
        explained = STOP_TERMS.union(*(self._names[column] for column in columns))

        def is_free(span: Span) -> bool:
            return not any(option.span.overlaps(span) for option in hypothesis.options)

        return Doubts(
            len({column for column, span in self._headers if column not in columns and is_free(span)}),
            len({term for term, span in self._words if term not in explained and is_free(span)}),
            sum(not cell <= explained and is_free(span) for cell, span in self._cells),
            int(hypothesis.aggregate == Aggregate.COUNT and selected.kind == "text" and selected.is_mostly_digits),
        )
