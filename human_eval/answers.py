"""Whether a typed answer is, beyond doubt, the gold answer. Any other goes to a person to judge."""

import math
import re
from collections.abc import Sequence

from nl2sql_kit.label_studio.outcomes import Entry
from nl2sql_kit.tables.column import Cell
from nl2sql_kit.text.numbers import parse_number
from nl2sql_kit.text.spans import fold

NO_ANSWER = "NO_ANSWER_AVAILABLE"


def matches_gold(response: str, gold: Sequence[Entry]) -> bool:
    if rows := [entry for entry in gold if isinstance(entry, list)]:
        lines = [line for line in response.split("\n") if line.strip()]
        return _pair_up([[_is_row(line, row) for row in rows] for line in lines])
    wanted = list(dict.fromkeys(cell for cell in gold if isinstance(cell, str | int | float)))
    if fold(response).replace(" ", "_").startswith("no_answer"):
        return not wanted
    # Cells may hold commas themselves, so each way of splitting is tried.
    splits = ([response], response.split("\n"), re.split("[;\n]", response), re.split("[,;\n]", response))
    return bool(wanted) and any(_same_cells([part for part in parts if part.strip()], wanted) for parts in splits)


def _same_cells(parts: list[str], cells: Sequence[Cell]) -> bool:
    return _pair_up([[_same(part, cell) for cell in cells] for part in parts])


def _is_row(line: str, row: Sequence[Cell]) -> bool:
    """Its cells must be in gold's order: in another, two numbers might have been confused."""
    cells = [cell for cell in row if cell is not None]
    splits = (line.split(separator) for separator in (",", ", ", ";", "\t", "|"))
    return any(len(parts) == len(cells) and all(map(_same, parts, cells)) for parts in splits)


def _pair_up(agree: list[list[bool]]) -> bool:
    """Whether each thing typed agrees with something in gold, and the other way round."""
    return bool(agree) and all(map(any, agree)) and all(map(any, zip(*agree, strict=True)))


def _same(part: str, cell: Cell) -> bool:
    if not isinstance(cell, int | float):
        return fold(part).replace(" ", "") == fold(str(cell)).replace(" ", "")
    number = parse_number(part) if not re.search(r"\d\s*[^\d\s.,%]", part) else None  # "5 million" is not 5
    decimals = re.search(r"\.(\d{2,})", part)  # an average may be rounded to two places or more
    tolerance = 0.5 * 10 ** -len(decimals[1]) if decimals else 0
    return number is not None and math.isclose(number, cell, rel_tol=1e-9, abs_tol=tolerance)
