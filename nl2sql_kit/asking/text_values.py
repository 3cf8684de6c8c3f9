"""From the words of a value to the cell that they stand for."""

import re

from nl2sql_kit.asking.answer import Ambiguous, Clause
from nl2sql_kit.asking.cues import DIRECTIONS
from nl2sql_kit.asking.wording import Wording
from nl2sql_kit.sql.query import Condition, Operator
from nl2sql_kit.tables.cell_index import index_for
from nl2sql_kit.tables.mentions import header_terms
from nl2sql_kit.text.spans import Span, fold

_OPTIONS_LISTED = 5


def text_clause(column: int, span: Span, wording: Wording) -> Clause:
    """An equality with the cell that the words stand for, or with the words themselves if there is none."""
    if fold(span.cut(wording.question)) not in wording.columns[column].spellings:
        column, span = _nearest_match(column, span, wording)
    column = _directed(column, span, wording)
    if sign := re.match(r"[-+#]+(?!\w)", wording.question[span.end :]):
        span = Span(span.start, span.end + sign.end())
    written, cells = span.cut(wording.question), wording.columns[column]
    if positions := cells.spellings.get(fold(written)):
        condition = Condition(column, Operator.EQUAL, str(cells.distinct[positions[0]]))
        return Clause(condition, span, _note_on_lists(written, column, wording))
    # "A-" is not a misspelling of "A+", nor "C#" of "C".
    signs = _signs(written)
    near = {fold(cell): cell for cell in index_for(wording.table).cells_like(written, column) if _signs(cell) == signs}
    if len(near) > 1:
        options = ", ".join(f'"{cell}"' for cell in list(near.values())[:_OPTIONS_LISTED])
        raise Ambiguous(f'"{written}" could be several cells of "{cells.name}", such as {options}. Name one in full.')
    for cell in near.values():
        return Clause(Condition(column, Operator.EQUAL, cell), span, f'"{written}" was read as "{cell}".')
    note = f'"{written}" is not in the column "{cells.name}".'
    return Clause(Condition(column, Operator.EQUAL, written), span, note, in_table=False)


def _note_on_lists(written: str, column: int, wording: Wording) -> str:
    for cell in index_for(wording.table).cells_around(written, column):
        items = re.split(r"\s*[,;|]\s*", fold(cell))
        if len(items) > 1 and fold(written) in items:
            return f'Only whole cells are compared, so cells such as "{cell}" do not count as "{written}".'
    return ""


def _directed(column: int, span: Span, wording: Wording) -> int:
    """The column that a word such as "to" points to, if the value is there too or stands in the opposite one."""
    holding = {match.column for match in wording.matches if match.span == span}
    for cue, towards, away in DIRECTIONS:
        if cue.search(wording.question[: span.start].lower()):
            is_opposite = not away.isdisjoint(header_terms(wording.columns[column].name))
            options = [
                index
                for index, each in enumerate(wording.columns)
                if each.kind == "text" and towards & header_terms(each.name) and (is_opposite or index in holding)
            ]
            if options:
                return min(options, key=lambda index: (index not in holding, index != column))
    return column


def _signs(text: str) -> list[str]:
    return re.findall(r"[+#]|[-−]$|^[-−]", text)


def _nearest_match(column: int, span: Span, wording: Wording) -> tuple[int, Span]:
    """A match that differs from the span only by words such as "the", in this column or surely in another."""
    for match in sorted(wording.matches, key=lambda match: (match.column != column, match.closeness)):
        before, after = Span(span.start, match.span.start), Span(match.span.end, span.end)
        covers = match.span.overlaps(span) and wording.is_filler(before) and wording.is_filler(after)
        if covers and (match.column == column or match in wording.values):
            return match.column, match.span
    return column, span
