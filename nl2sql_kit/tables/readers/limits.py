"""The largest tables that are read."""

from nl2sql_kit.errors import UserError

MAX_ROWS, MAX_COLUMNS, MAX_CELLS, MAX_BYTES = 2_000_000, 1_000, 50_000_000, 1_000_000_000


def check_size(place: object, *, rows: int = 0, columns: int = 0, cells: int = 0, size: int = 0) -> None:
    measures = {
        "bytes": (size, MAX_BYTES),
        "columns": (columns, MAX_COLUMNS),
        "rows": (rows, MAX_ROWS),
        "cells": (cells or rows * columns, MAX_CELLS),
    }
    for unit, (found, limit) in measures.items():
        if found > limit:
            raise UserError(f"{place} is over the limit of {limit:,} {unit}. Keep only the part that you need.")
