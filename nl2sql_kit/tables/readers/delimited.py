"""CSV and its kin, as a grid of text. Arrow splits the cells."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from nl2sql_kit.errors import UserError
from nl2sql_kit.system.files import COMPRESSED, text_pieces
from nl2sql_kit.tables.readers.dialect import NO_DELIMITER, find_delimiter, with_regular_quotes
from nl2sql_kit.tables.readers.grid import Grid
from nl2sql_kit.tables.readers.limits import check_size
from nl2sql_kit.tables.readers.raw import from_texts

_SAMPLE_LENGTH = 100_000
_BLOCK = 1 << 22  # bytes


def read_delimited(path: Path, encoding: str) -> Grid:
    data, delimiter, width = _read_within_limits(path, encoding)
    if not data:
        return Grid(str(path), [])
    # Arrow wants rows of one length. The others, such as titles, are set aside by length, split, and put back.
    odd: dict[int, dict[int, str]] = {}

    def set_aside(row: Any) -> str:
        odd.setdefault(row.actual_columns, {})[row.number - 1] = row.text
        return "skip"

    parts = [_split(with_regular_quotes(data, delimiter, path), delimiter, width, set_aside)]
    del data
    height = len(parts[0]) + sum(map(len, odd.values()))
    lengths = np.full(height, width, dtype=np.int32)
    check_size(path, rows=height - 1, columns=max([width, *odd]))
    for length, rows in odd.items():
        parts.append(_split("\n".join([*rows.values(), ""]).encode(), delimiter, length))
        lengths[list(rows)] = length
    table = pa.concat_tables(parts, promote_options="default")
    del parts
    if odd:
        table = table.take(np.argsort(np.concatenate([np.flatnonzero(lengths == width), *map(list, odd.values())])))
    columns = []
    while table.num_columns:  # each column is let go once it has been copied
        columns.append(from_texts(table.column(0)))
        table = table.remove_column(0)
    return Grid(str(path), columns, lengths, delimiter)


def _read_within_limits(path: Path, encoding: str) -> tuple[bytearray, str, int]:
    """The text as UTF-8, its delimiter, and its rows' usual length. A file too large is refused part of the way in."""
    data, delimiter, width, lines, is_quoted = bytearray(), NO_DELIMITER, 1, 0, False
    for piece in text_pieces(path, encoding, COMPRESSED.get(path.suffix.lower(), open)):
        if "\0" in piece:
            raise UserError(
                f"{path} is not a text table: it holds a NUL character. Give a workbook, Parquet or SQLite file its "
                "usual ending, or name the text's encoding, as in --encoding utf-16-le."
            )
        parts = piece.split('"')
        unquoted = "_".join(parts[1::2] if is_quoted else parts[::2])
        is_quoted ^= len(parts) % 2 == 0
        if not data:
            delimiter = find_delimiter(piece)
            counts = Counter(line.count(delimiter) for line in re.findall("[^\r\n]+", unquoted[:_SAMPLE_LENGTH]))
            width = max(counts, key=counts.__getitem__, default=0) + 1
        lines += unquoted.count("\n") or unquoted.count("\r")
        data += piece.encode()
        check_size(path, rows=lines - 1, columns=width, size=len(data))
    if data and not data.endswith((b"\n", b"\r")):
        data += b"\n"
    return data, delimiter, width


def _split(data: bytes | bytearray, delimiter: str, width: int, on_odd_row: Callable[[Any], str] | None = None) -> Any:
    names = [str(at) for at in range(width)]
    if delimiter == NO_DELIMITER:  # Arrow needs one, so it gets a control character that the text lacks
        delimiter = next((chr(code) for code in range(1, 9) if code not in data), chr(127))
    parsing = pyarrow.csv.ParseOptions(
        delimiter=delimiter,
        newlines_in_values=True,
        ignore_empty_lines=False,
        invalid_row_handler=on_odd_row,
    )
    converting = pyarrow.csv.ConvertOptions(check_utf8=False, column_types=dict.fromkeys(names, pa.string()))

    def in_blocks(size: int) -> Any:
        reading = pyarrow.csv.ReadOptions(use_threads=False, block_size=size, column_names=names)
        return pyarrow.csv.read_csv(pa.BufferReader(pa.py_buffer(data)), reading, parsing, converting)

    try:
        return in_blocks(_BLOCK)
    except pa.ArrowInvalid:  # a row is longer than a block
        return in_blocks(len(data) + 1)
