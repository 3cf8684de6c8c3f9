"""A candidate's conditions, completed and corrected from the question's own words.

Every cell, number, date and unknown name in the question ends up in a condition, or the reading is declined.
"""

from dataclasses import replace

from nl2sql_kit.asking.answer import Clause, Declined
from nl2sql_kit.asking.cues import NEGATION, OPPOSITE
from nl2sql_kit.asking.numeric_values import quantity_clause
from nl2sql_kit.asking.quantities import Quantity, without_cues
from nl2sql_kit.asking.scope import beyond
from nl2sql_kit.asking.text_values import text_clause
from nl2sql_kit.asking.unknown_names import unknown_names
from nl2sql_kit.asking.valueless import marks_no_as_empty
from nl2sql_kit.asking.wording import Wording
from nl2sql_kit.decoders import Candidate
from nl2sql_kit.sql.query import LOWER_BOUNDS, ORDERINGS, UPPER_BOUNDS, Condition, Operator
from nl2sql_kit.tables.cell_index import Match
from nl2sql_kit.text.spans import Span


def read_conditions(
    candidate: Candidate, wording: Wording, quantities: list[Quantity], valueless: list[Clause]
) -> list[Clause]:
    def is_valueless(span: Span) -> bool:
        return any(span.overlaps(each.span) for each in valueless)

    # Where the question gives no value, whatever the model took for one is something else.
    settled = {each.condition.column for each in valueless}
    proposed = [
        (condition, span)
        for condition, span in zip(candidate.query.conditions, candidate.spans, strict=True)
        if not (
            condition.column in settled or is_valueless(span) or (valueless and NEGATION.match(span.cut(wording.plain)))
        )
    ]
    clauses = list(valueless)

    def is_free(span: Span) -> bool:
        return not any(span.overlaps(clause.span) for clause in clauses)

    for condition, span in proposed:
        if _is_one_text_value(condition, span, wording, quantities):
            clauses.append(text_clause(condition.column, span, wording))
    for value in wording.values:
        if is_free(value.span):
            guess = next((condition.column for condition, span in proposed if span.overlaps(value.span)), -1)
            rivals = [other for other in wording.values if other.span == value.span]
            clauses.append(text_clause(_likeliest(rivals, guess, candidate, wording).column, value.span, wording))
    for quantity in quantities:
        if is_free(quantity.span):
            proposal = next((condition for condition, span in proposed if span.overlaps(quantity.span)), None)
            shared = clauses[-1].condition.column if quantity.closes_range and clauses else None
            clauses.append(quantity_clause(quantity, proposal, shared, wording))
    for name in unknown_names(wording):
        if is_valueless(name) or any(name.overlaps(quantity.span) for quantity in quantities):
            continue
        if partly := next((clause for clause in clauses if clause.span.overlaps(name)), None):
            whole = Span(min(name.start, partly.span.start), max(name.end, partly.span.end))
            clauses[clauses.index(partly)] = text_clause(partly.condition.column, whole, wording)
        else:
            clauses.append(text_clause(_column_for_unknown(candidate, clauses, wording), name, wording))
    for _, span in proposed:
        if is_free(span) and not wording.is_filler(span):
            raise Declined(f'"{span.cut(wording.question)}" could not be read as a number or a full date.')
    return _checked(_negated(sorted(clauses, key=lambda clause: clause.span), wording, quantities), wording)


def _is_one_text_value(condition: Condition, span: Span, wording: Wording, quantities: list[Quantity]) -> bool:
    """Whether the model's condition can stand as a text value. If not, its words are placed one by one."""
    if wording.columns[condition.column].kind != "text" or condition.operator in ORDERINGS:
        return False
    if any(each.span.contains(span) or (each.operator is not None and each.span.overlaps(span)) for each in quantities):
        return False
    if sum(each.is_date and each.number is None and each.span.overlaps(span) for each in quantities) > 1:
        return False  # "March and April"
    values = {value.span for value in wording.values if value.span.overlaps(span)}
    if wording.is_filler(span) and not values:
        raise Declined(f'"{span.cut(wording.question)}" was taken for a value, but it is not one.')
    return len(values) <= 1


def _likeliest(rivals: list[Match], guess: int, candidate: Candidate, wording: Wording) -> Match:
    named = {mention.column for mention in wording.mentions}
    selected = candidate.query.select_column
    return max(
        rivals, key=lambda each: (each.column == guess, each.column != selected, each.column in named, -each.closeness)
    )


def _column_for_unknown(candidate: Candidate, clauses: list[Clause], wording: Wording) -> int:
    """Any text column gives the same empty result, so take the one that reads most naturally."""
    taken = {candidate.query.select_column, *(clause.condition.column for clause in clauses)}
    texts = [index for index, column in enumerate(wording.columns) if column.kind == "text"]
    if not texts:
        raise Declined("It names something, but the table holds no text.")
    return min(texts, key=lambda index: index in taken)


def _negated(clauses: list[Clause], wording: Wording, quantities: list[Quantity]) -> list[Clause]:
    """Apply each negation to the condition that follows it."""
    for negation in NEGATION.finditer(without_cues(wording.plain, quantities)):
        if any(clause.span.overlaps(Span(*negation.span())) for clause in clauses):
            continue
        following = [index for index, clause in enumerate(clauses) if clause.span.start >= negation.end()]
        if not following:
            raise beyond("a negation with no value to exclude")
        if any(each.closes_range and each.extent.contains(clauses[following[0]].span) for each in quantities):
            raise beyond("alternatives joined by OR")
        column = clauses[following[0]].condition.column
        for index in following:  # "other than A and B" excludes both
            condition = clauses[index].condition
            if index == following[0] or (condition.column == column and condition.operator == Operator.EQUAL):
                opposite = OPPOSITE.get(condition.operator, Operator.EQUAL)
                clauses[index] = replace(clauses[index], condition=condition._replace(operator=opposite))
    return clauses


def _checked(clauses: list[Clause], wording: Wording) -> list[Clause]:
    clauses = list({clause.condition: clause for clause in clauses}.values())
    for clause in clauses:
        column, operator, _ = clause.condition
        if operator == Operator.NOT_EQUAL and marks_no_as_empty(wording.columns[column]):
            raise beyond("a test for empty cells")
    for group in ((Operator.EQUAL,), LOWER_BOUNDS, UPPER_BOUNDS):
        columns = [each.condition.column for each in clauses if each.condition.operator in group and each.in_table]
        if len(set(columns)) < len(columns):
            raise beyond("alternatives joined by OR")
    return sorted(clauses, key=lambda clause: clause.condition[:2])
