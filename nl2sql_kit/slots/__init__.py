"""Slots: the parts of a query that heads choose. Each is declared once, and all else derives from `SLOTS`."""

from collections.abc import Iterable

from nl2sql_kit.slots import core, filtering, shaping
from nl2sql_kit.slots.base import PADDING, UNKNOWN, Choice, Context, Slot

CORE_SLOTS = tuple(slot.name for slot in core.DECLARED)

# In the order in which they are filled. `registry.add_slot` appends a plugin's.
SLOTS: dict[str, Slot] = {slot.name: slot for slot in (*core.DECLARED, *filtering.DECLARED, *shaping.DECLARED)}

__all__ = ["CORE_SLOTS", "PADDING", "SLOTS", "UNKNOWN", "Choice", "Context", "Slot", "grounds_values", "shows_rows"]


def shows_rows(slots: Iterable[str]) -> bool:
    """Whether a model with these slots is shown a column for whole rows, the table's name, and headers as words."""
    return any(SLOTS[slot].needs_rows for slot in slots)


def grounds_values(slots: Iterable[str]) -> bool:
    """Whether its values are cells, numbers and dates, rather than the question's own words as in WikiSQL."""
    return "where_source" in slots
