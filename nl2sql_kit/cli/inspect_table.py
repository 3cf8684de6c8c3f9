"""The command that shows how a file was read."""

from itertools import islice
from typing import NamedTuple

from nl2sql_kit.cli.options import AsJson, TableFile, TableReader, reads_tables
from nl2sql_kit.system.terminal import show, show_json, show_table
from nl2sql_kit.tables.column import Cell, Column
from nl2sql_kit.tables.readers.notes import counted
from nl2sql_kit.text.numbers import tidy

_VALUES_SHOWN, _LONGEST_VALUE = 3, 40


class ColumnSummary(NamedTuple):
    name: str
    type: str
    empty: int
    values: list[Cell]  # the first few, as queries compare them


@reads_tables
def inspect(reader: TableReader, file: TableFile, as_json: AsJson = False) -> None:
    """Show how a table is read: its columns, their types, a few values, and what was left out or assumed."""
    table = reader.without_notes(file)
    summaries, notes = [_summary(column) for column in table.columns], list(table.notes)
    notes += [
        f'The dates in the column "{column.name}" could have the day or the month first. Pass --dates to say which.'
        for column in table.columns
        if column.has_ambiguous_dates
    ]
    if as_json:
        columns = [summary._asdict() for summary in summaries]
        show_json({"table": table.id, "rows": len(table.rows), "columns": columns, "table_notes": notes})
        return
    show(f"{table.id}: {counted(len(table.rows), 'row')}, {counted(len(summaries), 'column')}")
    rows = [(each.name, each.type, f"{each.empty:,}", " | ".join(map(_short, each.values))) for each in summaries]
    show_table(["column", "type", "empty", "first values"], rows)
    for note in notes:
        show(note, "yellow")


def _summary(column: Column) -> ColumnSummary:
    first = islice((cell for cell in column.stored if cell is not None), _VALUES_SHOWN)
    values: list[Cell] = [tidy(cell) if isinstance(cell, float) else cell for cell in first]
    kind = "time" if column.holds_times else "date" if column.holds_dates else column.kind
    return ColumnSummary(column.name, kind, int((~column.filled).sum()), values)


def _short(cell: Cell) -> str:
    text = str(cell)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"
