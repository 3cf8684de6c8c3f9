"""CSV and its kin, as rows of strings."""

import csv
import io
from pathlib import Path

from clevercsv import Detector

from nl2sql_kit.errors import UserError
from nl2sql_kit.system.files import read_text
from nl2sql_kit.tables.readers.limits import MAX_BYTES, check_size

_DELIMITERS = [",", ";", "\t", "|"]
_SAMPLE_LINES, _SAMPLE_LENGTH = 40, 30_000


def read_delimited(path: Path, encoding: str) -> tuple[list[list[str]], str]:
    """The rows and the delimiter."""
    text = read_text(path, encoding)
    if "\0" in text:
        raise UserError(f"{path} is not a text table. Give a CSV, TSV, xlsx, Parquet or SQLite file its usual ending.")
    lines = text[:_SAMPLE_LENGTH].splitlines(keepends=True)[:_SAMPLE_LINES]
    delimiter = _delimiter("".join(lines))
    csv.field_size_limit(MAX_BYTES)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
    rows: list[list[str]] = []
    width = start = 0
    fewest_rows = text.count("\n") // 4  # allows for cells of several lines, and refuses a huge file at its first row
    try:
        for row in reader:
            rows.append(row)
            start = reader.line_num
            if len(row) > width or not len(rows) % 50_000:
                width = max(width, len(row))
                check_size(path, rows=max(len(rows) - 1, fewest_rows), columns=width)
    except csv.Error as error:
        raise UserError(
            f"{path}, line {start + 1}: a quotation mark is not closed, or stands inside a cell ({error}). "
            'Put the cell in quotes and write its own quotes as "".'
        ) from error
    return rows, delimiter


def _delimiter(sample: str) -> str:
    dialect = Detector().detect(sample, delimiters=_DELIMITERS, method="consistency") if sample.strip() else None
    if dialect is not None and dialect.delimiter:
        return str(dialect.delimiter)
    # One column, or a tie: the first line decides, and a separator that it lacks leaves every cell whole.
    first = sample.lstrip().partition("\n")[0]
    return max(["\0", *_DELIMITERS], key=first.count)
