"""Turning a question into its opposite, since an encoder that was trained on similarity barely tells them apart."""

import re
from dataclasses import replace
from random import Random

from nl2sql_kit.data.example import Example
from nl2sql_kit.sql.query import ORDERINGS, Aggregate, Operator, Query
from nl2sql_kit.text.numbers import Value

_BOUNDS = "over/under,above/below,more than/less than,more than/fewer than,greater than/smaller than,at least/at most"
_BOUNDS += ",or more/or less,higher than/lower than,older than/younger than,longer than/shorter than"
_RANKS = "highest/lowest,largest/smallest,biggest/smallest,the most/the fewest,the most/the least,oldest/youngest"
_RANKS += ",latest/earliest,longest/shortest,maximum/minimum,max/min,descending/ascending,heaviest/lightest"
_OPERATORS = {
    Operator.GREATER: Operator.LESS,
    Operator.LESS: Operator.GREATER,
    Operator.AT_LEAST: Operator.AT_MOST,
    Operator.AT_MOST: Operator.AT_LEAST,
}
_AGGREGATES = {Aggregate.MAX: Aggregate.MIN, Aggregate.MIN: Aggregate.MAX}


def opposite(example: Example, random: Random) -> Example | None:
    """Swap "over" for "under", or "highest" for "lowest", where one such word goes with one such part of the query."""
    if example.untaught:  # its label may not say what its words do
        return None
    names = " ".join([*example.table.header, *(str(each.value) for each in example.gold.conditions)]).lower()
    kinds = [(_BOUNDS, _other_bound(example.gold, example)), (_RANKS, _other_rank(example.gold))]
    for listing, query in random.sample(kinds, len(kinds)):
        pairs = [pair.split("/") for pair in listing.split(",")]
        found = list(re.finditer(rf"\b(?:{'|'.join(word for pair in pairs for word in pair)})\b", example.question))
        if query and len(found) == 1 and found[0][0] not in names:
            word, (start, end) = found[0][0], found[0].span()
            other = random.choice([pair[1 - pair.index(word)] for pair in pairs if word in pair])
            return replace(example, question=example.question[:start] + other + example.question[end:], query=query)
    return None


def _other_bound(query: Query, example: Example) -> Query | None:
    bounds = [each for each in query.conditions if each.operator in ORDERINGS]
    if query.having and not bounds and query.having.operator in ORDERINGS:
        return replace(query, having=query.having._replace(operator=_OPERATORS[query.having.operator]))
    if query.having or len(bounds) != 1:
        return None
    # "After May" and "before May" have different days as their bounds.
    if example.table.columns[bounds[0].column].kind != "number" and isinstance(bounds[0].value, Value):
        return None
    flipped = bounds[0]._replace(operator=_OPERATORS[bounds[0].operator])
    return replace(query, conditions=tuple(flipped if each == bounds[0] else each for each in query.conditions))


def _other_rank(query: Query) -> Query | None:
    extremes = [term for term in query.terms if term.aggregate in _AGGREGATES]
    if query.order and not extremes:
        return replace(query, order=query.order._replace(descending=not query.order.descending))
    if query.order or query.having or len(extremes) != 1:
        return None
    return query.with_items(
        [item._replace(aggregate=_AGGREGATES.get(item.aggregate, item.aggregate)) for item in query.items]
    )
