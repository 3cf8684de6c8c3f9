"""From a number or a date in the question to a condition on the column that it belongs to."""

import re
from typing import Any

from nl2sql_kit.asking.answer import Ambiguous, Clause, Declined
from nl2sql_kit.asking.cues import IDENTIFIER_TERMS
from nl2sql_kit.asking.quantities import Quantity
from nl2sql_kit.asking.text_values import text_clause
from nl2sql_kit.asking.units import SCALES, conversion, scale_of
from nl2sql_kit.asking.wording import Mention, Wording
from nl2sql_kit.sql.query import ORDERINGS, Condition, Operator
from nl2sql_kit.tables.cell_index import Closeness
from nl2sql_kit.tables.column import Column
from nl2sql_kit.tables.mentions import header_terms
from nl2sql_kit.text.numbers import tidy
from nl2sql_kit.text.terms import terms

_REACH = 12  # characters around a comparison in which a word such as "cost" is about it
_MIRRORED = {
    Operator.GREATER: Operator.LESS,
    Operator.LESS: Operator.GREATER,
    Operator.AT_LEAST: Operator.AT_MOST,
    Operator.AT_MOST: Operator.AT_LEAST,
}


def quantity_clause(quantity: Quantity, proposal: Condition | None, shared: int | None, wording: Wording) -> Clause:
    """`proposal` is the model's condition for these words, and `shared` the column of a range's first half."""
    written = quantity.span.cut(wording.question)
    index = shared if shared is not None else _column_for(quantity, proposal, wording)
    column = wording.columns[index]
    operator = _operator_for(quantity, proposal, column, wording)
    if column.kind == "number" and quantity.number is not None:
        as_fraction = _is_percent_of_fractions(quantity, index, wording)
        number = round(quantity.number * (0.01 if as_fraction else _factor(quantity, column)), 10)
        absent = operator == Operator.EQUAL and number not in column.numbers
        note = f'{written} is not in the column "{column.name}".' if absent else ""
        return Clause(Condition(index, operator, tidy(number)), quantity.span, note)
    if quantity.year and column.holds_dates:
        dated = f"{written} {quantity.year}"
        return Clause(Condition(index, operator, dated), quantity.span, f'"{written}" was read as {dated}.')
    if column.kind == "text" and operator == Operator.EQUAL and not column.has_ambiguous_dates:
        return text_clause(index, quantity.span, wording)
    return Clause(Condition(index, operator, written), quantity.span)


def _factor(quantity: Quantity, column: Column) -> float:
    """From the question's scale and unit to the column's."""
    scale, held, to_unit = quantity.scale, scale_of(column.name), conversion(quantity.unit, column.name) or 1
    if not scale and held == 1:
        return to_unit
    cells: Any = column.comparable
    sizes = abs(cells[abs(cells) > 0])
    low, high = (sizes.min(), sizes.max()) if len(sizes) else (1, 1)
    if not scale:  # 30 is in millions already, but 500,000 is not: take the reading that is nearer to the cells
        number = abs(quantity.number or 0)
        return to_unit / held if number > high and number * number > low * high * held else to_unit
    # Beside small cells, "m" is metres or the column's own millions. Either way, nothing is multiplied.
    says_m = scale == "m" or (SCALES[scale] == SCALES["m"] and "m" in terms(column.name))
    if says_m and held == 1 and high < 100_000:
        return to_unit
    return to_unit * SCALES[scale] / held


def _is_percent_of_fractions(quantity: Quantity, index: int, wording: Wording) -> bool:
    """Whether the question says 10% where the column would say 0.1."""
    column, header = wording.columns[index], wording.table.header[index]
    cells: Any = column.comparable
    says_percent = "%" in quantity.extent.cut(wording.question) or re.match(
        " percent", wording.question[quantity.span.end :]
    )
    if not says_percent or header in wording.table.in_percent or (abs(cells) > 1).any():
        return False
    if not re.search("%|percent|pct", header.lower()):
        return True
    if abs(quantity.number or 0) > 1:
        raise Ambiguous(
            f'"{column.name}" has no number above 1, so 0.5 there could be 0.5% or 50%. '
            "Write the number as the column would, without a percent sign."
        )
    return False


def _operator_for(quantity: Quantity, proposal: Condition | None, column: Column, wording: Wording) -> Operator:
    cue = quantity.extent.cut(wording.plain)
    if quantity.operator is not None:
        counts_backwards = column.kind == "date" or (quantity.is_date and "age" not in header_terms(column.name))
        if counts_backwards and re.search("older|younger", cue):  # older than 2010 is before it
            return _MIRRORED.get(quantity.operator, quantity.operator)
        return quantity.operator
    if quantity.extent == quantity.span:
        return Operator.EQUAL
    if proposal is None or proposal.operator not in ORDERINGS:
        raise Declined(f'It is not clear which way "{quantity.extent.cut(wording.question)}" compares.')
    return proposal.operator


def _column_for(quantity: Quantity, proposal: Condition | None, wording: Wording) -> int:
    columns, (start, end) = wording.columns, quantity.extent
    speaks_of_numbering = not (IDENTIFIER_TERMS | {"number"}).isdisjoint(wording.terms)
    holding = [
        each.column for each in wording.matches if (each.span, each.closeness) == (quantity.span, Closeness.EXACT)
    ]

    def fits(index: int) -> bool:
        if columns[index].holds_dates:
            return quantity.is_date
        if columns[index].kind == "text":  # a code
            return quantity.operator not in ORDERINGS and (index in holding or columns[index].is_mostly_digits)
        # "Invoices over 1000" is not about invoice numbers.
        is_unlikely = quantity.operator in ORDERINGS and wording.is_identifier(index) and not speaks_of_numbering
        return columns[index].kind == "number" and quantity.number is not None and not is_unlikely

    def is_beside(mention: Mention) -> bool:
        if mention.span.end <= start:
            return bool(re.fullmatch(r"\s*(?:is |of |was |are |not )*", wording.plain[mention.span.end : start]))
        return not wording.plain[end : mention.span.start].strip()

    beside = [mention.column for mention in sorted(filter(is_beside, wording.mentions), key=lambda each: -each.share)]
    implied = wording.implied_columns(wording.plain[max(0, start - _REACH) : end + _REACH])
    proposed, fitting = [proposal.column] if proposal else [], list(filter(fits, range(len(columns))))
    dated = [index for index in fitting if columns[index].holds_dates]
    spanning = [index for index in fitting if _spans(columns[index], quantity.number)]
    measuring = [index for index in fitting if conversion(quantity.unit, columns[index].name)]
    # From the surest evidence to the weakest. Within each, the model's choice comes first.
    for options in (
        [index for index in beside if fits(index)],
        [index for index in implied if fits(index)],
        # Text that should have been numbers: the engine will name the cell that is in the way.
        [index for index in beside if columns[index].kind == "text" and columns[index].is_mostly_digits],
        measuring if len(measuring) == 1 else [],
        [index for index in proposed if fits(index)],
        dated if len(dated) == 1 else [],
        spanning if len(spanning) == 1 else [],
        holding if len(holding) == 1 and quantity.operator is None else [],
    ):
        if options:
            return min(options, key=lambda index: index not in proposed)
    raise Declined(f'It is not clear which column "{quantity.span.cut(wording.question)}" belongs to. Name the column.')


def _spans(column: Column, number: float | None) -> bool:
    """Whether the number lies within the column's range, so that comparing with it tells rows apart."""
    if column.kind != "number" or number is None:
        return False
    cells: Any = column.comparable
    return bool((cells <= number).any() and (cells >= number).any())
