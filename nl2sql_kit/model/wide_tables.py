"""Choosing which columns of a wide table the encoder sees."""

from collections import Counter
from collections.abc import Collection
from typing import Literal

from rapidfuzz import fuzz

from nl2sql_kit.data.example import Example
from nl2sql_kit.encoders import Encoder, Features
from nl2sql_kit.errors import UserError
from nl2sql_kit.slots import shows_rows
from nl2sql_kit.tables.cell_index import Closeness, find_matches
from nl2sql_kit.tables.mentions import header_terms, named_shares
from nl2sql_kit.tables.table import Table
from nl2sql_kit.tables.views import ROWS, TableView
from nl2sql_kit.text.terms import located_terms, terms

WIDEST_WHOLE = 48  # columns; WikiSQL's widest table has 44, so models know nothing wider
COLUMNS_CHOSEN = 16


def fitted(
    encoder: Encoder, example: Example, slots: Collection[str], keep: Collection[int] = ()
) -> tuple[Table, Features]:
    """What a model with these slots sees of the table, and its features. A wide one is cut to its most relevant."""
    question, table, last = example.question, example.table, [ROWS] if shows_rows(slots) else []
    if len(table.header) <= WIDEST_WHOLE:
        shown = _every_column(table, slots)
        features = encoder.featurize(question, shown)
        if len(features.token_ids) <= encoder.max_tokens:
            return shown, features
    ranked = list(dict.fromkeys([*keep, *_by_relevance(question, table, encoder.reads_cells)]))
    for count in range(min(COLUMNS_CHOSEN, len(ranked)), max(len(set(keep)), 1) - 1, -1):
        view = TableView(table, [*sorted(ranked[:count]), *last])
        features = encoder.featurize(question, view)
        if len(features.token_ids) <= encoder.max_tokens:
            return view, features
    raise UserError(
        f"{example.place or 'the question'}: the question and the headers that it needs take "
        f"{len(features.token_ids)} tokens, but the encoder reads {encoder.max_tokens}. Shorten them."
    )


def _every_column(table: Table, slots: Collection[str]) -> Table:
    return TableView(table, [*range(len(table.header)), ROWS]) if shows_rows(slots) else table


def hidden_columns(shown: Table) -> int:
    return len(shown.source.header) - len(set(shown.chosen) - {ROWS}) if isinstance(shown, TableView) else 0


def how_it_fits(encoder: Encoder, slots: Collection[str], example: Example) -> Literal["whole", "narrowed", "too long"]:
    whole = _every_column(example.table, slots)
    if len(example.table.header) <= WIDEST_WHOLE and encoder.most_tokens(example.question, whole) <= encoder.max_tokens:
        return "whole"
    try:
        shown, _ = fitted(encoder, example, slots, example.query.columns if example.query else ())
        return "narrowed" if hidden_columns(shown) else "whole"
    except UserError:
        return "too long"


def _by_relevance(question: str, table: Table, read_cells: bool) -> list[int]:
    in_order, _ = located_terms(question)
    asked, spelled = set(in_order), " ".join(in_order)
    relevance = [
        2 * share + 0.2 * len(header_terms(name) & asked) + fuzz.partial_ratio(" ".join(terms(name)), spelled) / 200
        for share, name in zip(named_shares(question, table), table.header, strict=True)
    ]
    matches = find_matches(question, table) if read_cells else []
    holders = Counter(match.span for match in matches)
    for match in matches:  # a value that many columns hold says little about any of them
        relevance[match.column] += (2 if match.closeness == Closeness.PARTIAL else 3) / holders[match.span]
    for index in range(min(3, len(relevance))):  # "Who ...?" names no column, and names tend to come first
        relevance[index] += 1.5
    return sorted(range(len(relevance)), key=lambda index: -relevance[index])
