"""Choosing which columns of a wide table the encoder sees."""

from collections import Counter
from collections.abc import Collection
from typing import Literal

from rapidfuzz import fuzz

from nl2sql_kit.data.example import Example
from nl2sql_kit.encoders import Encoder, Features
from nl2sql_kit.errors import UserError
from nl2sql_kit.tables.cell_index import Closeness, find_matches
from nl2sql_kit.tables.mentions import header_terms, named_shares
from nl2sql_kit.tables.table import Table
from nl2sql_kit.tables.views import TableView
from nl2sql_kit.text.terms import terms

WIDEST_WHOLE = 48  # columns; WikiSQL's widest table has 44, so models know nothing wider
COLUMNS_CHOSEN = 16


def fitted(encoder: Encoder, example: Example, keep: Collection[int] = ()) -> tuple[Table, Features]:
    """The table, or a view of its most relevant columns if it is too wide, with the encoder's features for it."""
    question, table = example.question, example.table
    if len(table.header) <= WIDEST_WHOLE:
        features = encoder.featurize(question, table)
        if len(features.token_ids) <= encoder.max_tokens:
            return table, features
    ranked = list(dict.fromkeys([*keep, *_by_relevance(question, table, encoder.reads_cells)]))
    for count in range(min(COLUMNS_CHOSEN, len(ranked)), max(len(set(keep)), 1) - 1, -1):
        view = TableView(table, sorted(ranked[:count]))
        features = encoder.featurize(question, view)
        if len(features.token_ids) <= encoder.max_tokens:
            return view, features
    raise UserError(
        f"{example.place or 'the question'}: the question and the headers that it needs take "
        f"{len(features.token_ids)} tokens, but the encoder reads {encoder.max_tokens}. Shorten them."
    )


def how_it_fits(encoder: Encoder, example: Example) -> Literal["whole", "narrowed", "too long"]:
    try:
        return "whole" if fitted(encoder, example, example.gold.columns)[0] is example.table else "narrowed"
    except UserError:
        return "too long"


def _by_relevance(question: str, table: Table, read_cells: bool) -> list[int]:
    asked = set(terms(question))
    spelled = " ".join(terms(question))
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
