"""What to select, and with which aggregate. WikiSQL's aggregates are noisy, so the question's words decide."""

import re

import numpy as np

from nl2sql_kit.asking import cues
from nl2sql_kit.asking.answer import Declined, Selection
from nl2sql_kit.asking.scope import beyond
from nl2sql_kit.asking.subjects import naming_column, person_column
from nl2sql_kit.asking.superlatives import superlative
from nl2sql_kit.asking.valueless import yes_cell
from nl2sql_kit.asking.wording import Wording
from nl2sql_kit.sql.engine import Engine
from nl2sql_kit.sql.query import ORDERINGS, Aggregate, Condition, Operator, Query
from nl2sql_kit.tables.mentions import header_terms

Conditions = tuple[Condition, ...]

_COLUMNS_TRIED = 20


class Selector:
    """`text` is the question's plain wording, without the words of its comparisons."""

    def __init__(self, wording: Wording, text: str, engine: Engine) -> None:
        self.wording, self.text, self.engine, self.columns = wording, text, engine, wording.columns

    def select(self, proposal: Query, conditions: Conditions) -> Selection:
        wording, column = self.wording, proposal.select_column
        tested = {condition.column for condition in conditions}
        if column in tested and self._is_flag(column):
            column = naming_column(column, tested, wording)
        if cue := cues.SUPERLATIVE.search(self.text):
            return superlative(cue, Query(column, Aggregate.NONE, conditions), wording, self.engine)
        if cue := cues.AVERAGE.search(self.text):
            return Selection(Query(self._measured(cue, column), Aggregate.AVG, conditions))
        if cue := cues.HOW_MANY.search(self.text):
            return self._how_many(cue, proposal, conditions)
        if cue := cues.TOTAL.search(self.text):
            named = wording.mention_after(cue.end())
            if named and not wording.is_amount(named) and self.columns[column].kind != "number":
                return self._row_count(named.column, conditions)
            return Selection(Query(self._measured(cue, column), Aggregate.SUM, conditions))
        if cue := cues.HOW_MUCH.search(self.text):
            column = self._measured(cue, column)
            adds_up = not self._asks_for_a_rate(cue, column)
        else:
            column = self._asked_for(column, conditions)
            # Here "total" is a word of the header, but of several rows it still asks for one number.
            adds_up = bool(re.match(r"(?:what(?: is|'s| was) the )?total\b", wording.question.lower()))
        if adds_up and self.columns[column].kind == "number":
            return self._amount(column, conditions)
        return Selection(Query(column, Aggregate.NONE, conditions))

    def _is_flag(self, column: int) -> bool:
        return yes_cell(self.columns[column]) is not None

    def _asks_for_a_rate(self, cue: re.Match[str], column: int) -> bool:
        """As in "how much is the rent", unlike "how much rent was paid", which asks for all the payments."""
        is_over_time = re.match(r" [\w\0 ]+? (?:did|was|has|have)\b", self.text[cue.end() :])
        if is_over_time and self.wording.mention_after(cue.end(), skipping=" ") is not None:
            return False
        return not cues.RATE_TERMS.isdisjoint(header_terms(self.columns[column].name))

    def _asked_for(self, proposed: int, conditions: Conditions) -> int:
        """The model's column, unless "which ..." names another or "how old" points to one."""
        if measure := re.match(r"how (\w+)", self.text):
            return _preferring(proposed, self.wording.implied_columns(measure[1]))
        fixed = {each.column for each in conditions if each.operator == Operator.EQUAL or self._is_flag(each.column)}
        is_named = any(mention.column == proposed for mention in self.wording.mentions) and proposed not in fixed
        is_compared = any(each.column == proposed and each.operator in ORDERINGS for each in conditions)
        if re.match(r"who\b", self.text) and (is_compared or not is_named):
            return person_column(proposed, fixed, self.wording)
        opening = re.match(r"\W*(?:which|what(?:'s| is| are| was| were)?|list|show(?: me)?)\b", self.text)
        named = opening and self.wording.mention_after(opening.end(), skipping=r"(?:the|all|\W)*")
        if not is_named and self._asks_for_rows_of_a_kind():
            return naming_column(proposed, fixed, self.wording)
        if not named or named.share < 1 or named.column in fixed:
            return proposed
        is_modifier = self.wording.mention_after(named.span.end, skipping=r"(?:'s?)? ") is not None  # "order dates"
        return proposed if is_modifier else named.column

    def _asks_for_rows_of_a_kind(self) -> bool:
        """As in "which forwards", where Forward is a cell."""
        return any(
            re.fullmatch(r"(?:which|list)(?: all)?(?: the)? ", self.text[: value.span.start])
            and value.span.cut(self.wording.question).lower() == f"{value.cell.lower()}s"
            for value in self.wording.values
        )

    def _measured(self, cue: re.Match[str], proposed: int) -> int:
        """The column of numbers that follows the cue, or is named elsewhere, or that a verb such as "spend" implies."""
        if not any(mention.column == proposed for mention in self.wording.mentions):
            proposed = _preferring(proposed, self.wording.implied_columns(self.wording.question.lower()))
        return self.wording.number_column(cue.end(), proposed)

    def _how_many(self, cue: re.Match[str], proposal: Query, conditions: Conditions) -> Selection:
        wording, named = self.wording, self.wording.mention_after(cue.end())
        if named and wording.is_amount(named) and not self._is_flag(named.column):
            return self._amount(wording.number_column(cue.end(), named.column), conditions)
        tested = {condition.column for condition in conditions}
        amounts = [
            index
            for index, column in enumerate(self.columns)
            if index not in tested and column.kind == "number" and header_terms(column.name) & cues.AMOUNT_TERMS
        ]
        # "How many lamps", where a lamp is what a row is about and a column says how many.
        counts_a_cell = any(
            not self.text[cue.end() : value.span.start].strip()
            and value.span.cut(wording.question).lower().endswith("s")
            for value in wording.values
            if value.span.start >= cue.end()
        )
        is_proposed = proposal.select_column in amounts and conditions and proposal.aggregate != Aggregate.COUNT
        counts_people = re.match(r"\s*people (?:live|attend|watch)", self.text[cue.end() :])
        if named is None and amounts and (counts_a_cell or is_proposed or counts_people):
            mentioned = [mention.column for mention in wording.mentions if mention.column in amounts]
            return self._amount(_preferring(proposal.select_column, mentioned or amounts), conditions)
        if re.match(r" (?:did|does|has) ", self.text[cue.end() :]):
            raise Declined('It does not say how many of what. Name the column after "how many".')
        return self._row_count(named.column if named else None, conditions)

    def _amount(self, column: int, conditions: Conditions) -> Selection:
        count = int(self.engine.rows(conditions).sum())
        if count <= 1:
            return Selection(Query(column, Aggregate.NONE, conditions))
        note = f"{count:,} rows match, and the answer is their sum."
        return Selection(Query(column, Aggregate.SUM, conditions), note)

    def _row_count(self, named: int | None, conditions: Conditions) -> Selection:
        rows = self.engine.rows(conditions)
        if named is None:  # COUNT skips empty cells, so count a column that has none
            filled = [int(column.filled[rows].sum()) for column in self.columns[:_COLUMNS_TRIED]]
            return Selection(Query(filled.index(max(filled)), Aggregate.COUNT, conditions))
        query, column = Query(named, Aggregate.COUNT, conditions), self.columns[named]
        cells = column.codes[rows & column.filled]
        different = len(np.unique(cells))
        if different == len(cells) or named in {condition.column for condition in conditions}:
            return Selection(query)
        if not conditions:
            raise beyond("distinct values")
        return Selection(query, f'This counts rows. They hold {different:,} different values of "{column.name}".', True)


def _preferring(proposed: int, options: list[int]) -> int:
    return proposed if proposed in options or not options else options[0]
