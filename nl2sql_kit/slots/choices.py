"""How the choices that several slots share are numbered among a head's scores."""

from collections.abc import Sequence
from enum import Enum
from typing import Any

from nl2sql_kit.grounding.quantities import Quantity, scale_factor
from nl2sql_kit.slots.base import UNKNOWN, Choice, Context
from nl2sql_kit.sql.query import Aggregate, Operator
from nl2sql_kit.tables.column import Column
from nl2sql_kit.tables.views import ROWS
from nl2sql_kit.text.numbers import tidy
from nl2sql_kit.text.spans import Span


class ColumnChoices:
    """First "none", then each column with each of some variants."""

    def __init__(self, variants: Sequence[tuple[Any, ...]]) -> None:
        self.variants = variants

    def label(self, chosen: Sequence[Any] | None, context: Context) -> Choice:
        """`chosen` is a column followed by a variant's parts."""
        if chosen is None:
            return [0]
        column, *variant = chosen
        return [1 + context.position(column) * len(self.variants) + self.variants.index(tuple(variant))]

    def read(self, choice: Choice, context: Context) -> tuple[Any, ...] | None:
        if choice[0] == 0:
            return None
        position, variant = divmod(choice[0] - 1, len(self.variants))
        return context.column(position), *self.variants[variant]

    def describe(self, choice: Choice, context: Context) -> str:
        if (chosen := self.read(choice, context)) is None:
            return "none"
        column, *variant = chosen
        return ", ".join(["*" if column == ROWS else context.table.header[column], *filter(None, map(_word, variant))])


def _word(part: Enum | bool) -> str:
    if isinstance(part, bool):
        return "descending" if part else "ascending"
    if isinstance(part, Aggregate):
        return part.name if part else ""
    return part.symbol if isinstance(part, Operator) else str(part)


class NumberChoices:
    """First the numbers that a question need not spell, then the number at each of its tokens.

    Given a column, a number is read in that column's unit.
    """

    def __init__(self, unspelled: Sequence[int | None]) -> None:
        self.unspelled = unspelled

    def label(self, number: float | None, context: Context, column: Column | None = None) -> Choice:
        if number in self.unspelled:
            return [self.unspelled.index(number)]
        spans = [each.span for each in context.grounder.quantities if _amount(each, column) == number]
        return [len(self.unspelled) + context.tokens(spans[0])[0] if spans else UNKNOWN]

    def read(self, choice: Choice, context: Context, column: Column | None = None) -> int | float | None:
        if choice[0] < len(self.unspelled):
            return self.unspelled[choice[0]]
        quantity = context.grounder.quantity_at(self._span(choice, context))
        return _amount(quantity, column) if quantity else None

    def describe(self, choice: Choice, context: Context) -> str:
        if choice[0] < len(self.unspelled):
            return str(self.unspelled[choice[0]]).lower()
        return f'at "{self._span(choice, context).cut(context.question)}"'

    def _span(self, choice: Choice, context: Context) -> Span:
        return Span(*context.offsets[choice[0] - len(self.unspelled)])


def _amount(quantity: Quantity, column: Column | None) -> int | float:
    return tidy(round(quantity.number * scale_factor(quantity, column) if column else quantity.plain, 10))
