"""A labelled example in a model's terms: the encoder's features, and the choice that each slot should make."""

from collections.abc import Collection
from dataclasses import replace

from nl2sql_kit.data.alignment import align, align_grounded
from nl2sql_kit.data.example import Example
from nl2sql_kit.encoders import Encoder, Features
from nl2sql_kit.grounding import Grounder
from nl2sql_kit.model.wide_tables import fitted
from nl2sql_kit.slots import SLOTS, UNKNOWN, Choice, Context, Slot, grounds_values, shows_rows
from nl2sql_kit.sql.query import Aggregate, Query, Term
from nl2sql_kit.tables.table import Table
from nl2sql_kit.tables.views import ROWS, TableView


def labelled_features(encoder: Encoder, slots: Collection[str], example: Example) -> tuple[Features, dict[str, Choice]]:
    example = replace(example, query=_counting_alike(example.gold, example.table, shows_rows(slots)))
    table, features = fitted(encoder, example, slots, keep=example.gold.columns)
    query = in_view(example.gold, table)
    listed = [[cell for column, *_, cell in features.cells if column == index] for index in range(len(table.header))]
    spans = align_grounded(example) if grounds_values(slots) else align(example)
    context = Context(Grounder(example.question, table), features.offsets, listed, spans)

    def label(slot: Slot) -> Choice:
        is_taught = slot.name not in example.untaught and (not query.declined or slot.name == "answerable")
        return [int(each) for each in slot.label(query, context)] if is_taught and slot.applies(query) else [UNKNOWN]

    return features, {slot: label(SLOTS[slot]) for slot in slots}


def in_view(query: Query, table: Table) -> Query:
    """A query on a whole table, numbered for the columns that the encoder was shown."""
    if not isinstance(table, TableView):
        return query
    return query.renumbered({column: position for position, column in enumerate(table.chosen)})


def _counting_alike(query: Query, table: Table, has_rows: bool) -> Query:
    """`COUNT(*)` and the count of a column without gaps are one thing, so a model is taught the form that it has."""
    if query.distinct or all(item.aggregate != Aggregate.COUNT for item in query.items):
        return query

    def spelled(item: Term) -> Term:
        if item.aggregate != Aggregate.COUNT or (item.column == ROWS) == has_rows:
            return item
        if has_rows:
            return Term(ROWS, Aggregate.COUNT) if table.columns[item.column].filled.all() else item
        full = (index for index, column in enumerate(table.columns) if column.filled.all())
        return Term(next(full, 0), Aggregate.COUNT)

    return query.with_items([spelled(item) for item in query.items])
