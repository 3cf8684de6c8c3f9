"""From a source's names and columns to a `Table`, with notes on all that was assumed."""

from collections.abc import Iterator

from nl2sql_kit.errors import UserError, closest_match
from nl2sql_kit.tables.arrow_column import ArrowColumn
from nl2sql_kit.tables.arrow_rows import ArrowRows
from nl2sql_kit.tables.column import Conventions
from nl2sql_kit.tables.readers.cell_types import typed_columns
from nl2sql_kit.tables.readers.layout import Layout
from nl2sql_kit.tables.readers.options import ReadOptions
from nl2sql_kit.tables.table import Table, unique_names


def assembled(name: str, layout: Layout, place: str, options: ReadOptions, delimiter: str = "") -> Table:
    if not layout.names:
        raise UserError(f"{place} has no columns.")
    names = unique_names(layout.names)
    for wanted in options.text_columns or ():
        if wanted not in names:
            raise UserError(f'{place} has no column "{wanted}". Check --text.{closest_match(wanted, names)}')
    columns, mark = typed_columns(names, layout.columns, place, options, delimiter)
    rows = ArrowRows([column.array for column in columns])
    conventions = Conventions(options.dates, options.first_year)
    notes = [*layout.notes, *(note for column in columns for note in column.notes)]
    for index, kind in enumerate(rows.types):
        if kind == "text":
            notes += _date_notes(ArrowColumn(names[index], rows, index, False, conventions), options)
    return Table(
        name,
        layout.names,
        rows.types,
        rows,
        options.dates,
        notes,
        {title for title, column in zip(layout.names, columns, strict=True) if column.in_percent},
        options.first_year,
        "comma" if mark == "comma" else None,
    )


def _date_notes(column: ArrowColumn, options: ReadOptions) -> Iterator[str]:
    reading = column.assumed_reading
    if reading and reading.short_years and options.first_year is None:
        first, last = reading.short_years[0], reading.short_years[-1]
        yield (
            f'The column "{column.name}" has years of two digits, which were read as '
            f"{first if first == last else f'{first} to {last}'}. If wrongly, pass the earliest as --first-year."
        )
    if reading and reading.mixes_zones:
        yield f'The column "{column.name}" has times in several zones, so they are compared in UTC.'
