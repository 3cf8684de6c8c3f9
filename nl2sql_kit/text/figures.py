"""Cells as a person is shown them."""

from nl2sql_kit.text.numbers import Value

_MOST_DECIMALS = 6


def for_the_eye(cell: Value | None) -> str:
    """A figure that does not end, as an average may not, is rounded. One that was typed is left as it is."""
    if not isinstance(cell, float):
        return "" if cell is None else str(cell)
    exact = f"{cell:.15g}"
    if len(exact.partition(".")[2]) <= _MOST_DECIMALS or "e" in exact:
        return exact
    return f"{cell:.2f}" if abs(cell) >= 1 else f"{cell:.3g}"
