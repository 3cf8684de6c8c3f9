"""An encoder that also sees what a column's few values are, so that "women" can mean the cell "F"."""

import re
from collections.abc import Iterable
from typing import Any

from rapidfuzz import process
from rapidfuzz.distance import JaroWinkler

from nl2sql_kit import registry
from nl2sql_kit.encoders.content import CELL_PIECES, TAG_SIZES, ContentEncoder
from nl2sql_kit.encoders.features import Features
from nl2sql_kit.grounding.flags import flags_of
from nl2sql_kit.grounding.quantities import Quantity, find_quantities
from nl2sql_kit.slots.filtering import CELLS_LISTED
from nl2sql_kit.tables.cell_index import find_matches
from nl2sql_kit.tables.column import Column
from nl2sql_kit.tables.mentions import word_mentions
from nl2sql_kit.tables.table import Table
from nl2sql_kit.tables.views import rows_position
from nl2sql_kit.text.spans import Span

_PIECES_PER_CELL = 3
_MOST_CELLS_COMPARED = 300  # enough for every country
_LOOK_ALIKES = 2
_ALIKE = 0.55  # by Jaro and Winkler's measure, "Danish" is about this like "Denmark"
_CAPITALISED = re.compile(r"(?<=\s)[A-Z][a-z]{3,}")


@registry.encoder.register("categories")
class CategoriesEncoder(ContentEncoder):
    """`content`, plus the cells of each column that has only a few, and tags for what else a column is like."""

    tag_sizes = TAG_SIZES | {
        "listed": 3,  # a piece starts or continues a listed cell
        "role": 4,  # a header's column stands for whole rows, holds yes and no, or holds times of day
        "spread": 3,  # a header's cells all differ, or are all the same
        "gaps": 2,  # a header's column has empty cells
        "reach": 2,  # a number in the question lies within a header's column's range
    }
    _most_cell_pieces = CELL_PIECES + CELLS_LISTED * _PIECES_PER_CELL

    def listed_cells(self, question: str, table: Table) -> dict[int, list[tuple[int, list[int]]]]:
        known = [match.span for match in find_matches(question, table)] + [
            each.span for each in word_mentions(question, table)
        ]
        names = [
            name[0] for name in _CAPITALISED.finditer(question) if not any(map(Span(*name.span()).overlaps, known))
        ]
        return {
            index: [(cell, self.splitter.ids(str(column.distinct[cell]))[:_PIECES_PER_CELL]) for cell in cells]
            for index, column in enumerate(table.columns if self.reads_cells else ())
            if (cells := _cells_to_list(column, names))
        }

    def more_tags(self, question: str, table: Table, features: Features) -> Iterable[tuple[str, int, int, int]]:
        for _, first, end, _ in features.cells:
            yield "listed", first, end - first, 2
            yield "listed", first, 1, 1
        quantities = find_quantities(question)
        for index, (column, (first, end)) in enumerate(zip(table.columns, features.header_spans, strict=True)):
            if index == rows_position(table):
                yield "role", first, end - first, 1
            elif self.reads_cells:
                for name, value in _traits(column, quantities).items():
                    yield name, first, end - first, value


def _cells_to_list(column: Column, names: list[str]) -> list[int]:
    """Positions in `distinct`: all of a few repeating values, or else those that look like an unknown name."""
    if column.kind != "text" or len(column.distinct) > _MOST_CELLS_COMPARED or column.holds_times or flags_of(column):
        return []
    cells = {position: str(cell) for position, cell in enumerate(column.stored) if cell is not None}
    if len(cells) <= CELLS_LISTED and len(cells) < column.filled.sum():
        return list(cells)
    likeness: dict[int, float] = {}
    for name in names:
        rivals = {position: cell for position, cell in cells.items() if cell[0] == name[0]}
        best = process.extractOne(name, rivals, scorer=JaroWinkler.similarity, score_cutoff=_ALIKE)
        if best:
            likeness[best[2]] = best[1]
    return sorted(likeness, key=lambda position: -likeness[position])[:_LOOK_ALIKES]


def _traits(column: Column, quantities: list[Quantity]) -> dict[str, int]:
    traits = {}
    if flags_of(column):
        traits["role"] = 2
    elif column.holds_times:
        traits["role"] = 3
    if len(column.distinct) == len(column.codes):
        traits["spread"] = 1
    elif len(column.distinct) == 1:
        traits["spread"] = 2
    if not column.filled.all():
        traits["gaps"] = 1
    if column.kind == "number":
        numbers: Any = column.comparable
        if any((numbers <= each.plain).any() and (numbers >= each.plain).any() for each in quantities):
            traits["reach"] = 1
    return traits
