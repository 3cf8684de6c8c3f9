"""What calamine does not report about a sheet. Each kind of workbook has its own way to find it out."""

import re
from dataclasses import dataclass, field

Position = tuple[int, int]  # a row and a column, counted from 0


@dataclass
class SheetFacts:
    height: int = 0  # up to the last cell that holds something
    width: int = 0
    percentages: list[Position] = field(default_factory=list)
    padded: dict[Position, int] = field(default_factory=dict)  # codes such as 00712, with their number of digits
    formulas: dict[Position, str] = field(default_factory=dict)  # with the value that is stored for each
    merged: list[tuple[Position, Position]] = field(default_factory=list)  # each range's first cell, and its last

    def add_format(self, position: Position, pattern: str) -> None:
        """`pattern` is as `telling_pattern` gives it."""
        if pattern == "%":
            self.percentages.append(position)
        elif pattern:
            self.padded[position] = len(pattern)


def telling_pattern(number_format: str) -> str:
    """A percent sign, or a run of zeros, if the format shows another number than the one stored. Otherwise nothing."""
    if "%" in re.sub(r'"[^"]*"|[\\_*].', "", number_format):
        return "%"
    return number_format if re.fullmatch("00+", number_format) else ""
