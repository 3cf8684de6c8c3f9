"""One table of a report, before it is given a format."""

from typing import NamedTuple

NAME_LENGTH = 28  # a longer name of a row may wrap
_GAP = 3


class Grid(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]  # the first cell names the row
    legend: str

    def parts(self, line_length: int) -> list["Grid"]:
        """A table that is too wide is cut into parts, each of which repeats the first column."""
        widths = [max(map(len, cells)) + _GAP for cells in zip(self.header, *self.rows, strict=True)]
        room, groups = line_length - min(widths[0], NAME_LENGTH), [[1]]
        for column in range(2, len(widths)):
            if sum(widths[each] for each in (*groups[-1], column)) > room:
                groups.append([])
            groups[-1].append(column)
        return [self._with_columns([0, *group]) for group in groups]

    def _with_columns(self, columns: list[int]) -> "Grid":
        header, *rows = ([line[column] for column in columns] for line in (self.header, *self.rows))
        return self._replace(header=header, rows=rows)
