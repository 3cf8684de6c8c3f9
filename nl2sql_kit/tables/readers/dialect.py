"""How a text table separates and quotes its cells."""

import re
from itertools import pairwise
from pathlib import Path

import pyarrow as pa

from nl2sql_kit.errors import UserError
from nl2sql_kit.tables.arrays import matching
from nl2sql_kit.tables.readers.number_cells import cell_figure

NO_DELIMITER = "\0"  # no text table holds it, so it leaves every line whole

_DELIMITERS = [",", ";", "\t", "|"]
_SAMPLE_LINES, _SAMPLE_LENGTH = 40, 30_000


def find_delimiter(start: str) -> str:
    lines = re.findall("[^\r\n]+", re.sub(" {2,}", " ", start[:_SAMPLE_LENGTH]))[:_SAMPLE_LINES]
    lines = [line for line in lines if not line.startswith("# ")] or lines
    if not lines:
        return NO_DELIMITER
    if lines[0].startswith("sep=") and lines[0][4:] in _DELIMITERS:
        return lines[0][4:]
    used = [delimiter for delimiter in _DELIMITERS if any(delimiter in line for line in lines)]
    if len(used) == 1 and used[0] in lines[0] and '"' not in lines[0]:
        return used[0]
    is_split = [any(delimiter in line for delimiter in used) for line in lines]
    if not is_split[0] and len(lines) > 2 and not any(map(all, pairwise(is_split))):
        return NO_DELIMITER  # no two lines in a row have one
    if not used or (used == [","] and "," not in lines[0] and _is_one_column(lines[1:])):
        return NO_DELIMITER

    from clevercsv import Detector  # slow to import

    dialect = Detector().detect("\n".join(lines), delimiters=_DELIMITERS, method="consistency")
    if dialect is not None and dialect.delimiter:
        return str(dialect.delimiter)
    # One column, or a tie: the first line decides.
    return max([NO_DELIMITER, *_DELIMITERS], key=lines[0].count)


def _is_one_column(lines: list[str]) -> bool:
    """Whether the commas under a lone heading are those of "Vale, Ada" or "1,200", and so no table under a title."""
    if all(cell_figure(line.strip()) for line in lines):
        return True
    cells = [cell for line in lines for cell in line.split(", ")]
    return not any("," in cell or cell_figure(cell.strip()) for cell in cells)


def with_regular_quotes(data: bytearray, delimiter: str, path: Path) -> bytes | bytearray:
    """The text with its quoting as Arrow expects it. Arrow would silently drop stray quotes, or swallow lines."""
    end = rf"\x{ord(delimiter):02x}\r\n"
    cell = rf'(?:"(?:[^"]|"")*"| *(?:[^ "{end}][^{end}]*)?)'
    offsets = pa.array([0, len(data)], pa.int64()).buffers()[1]
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, pa.py_buffer(data)])
    if b'"' not in data or matching(whole, rf"^{cell}(?:[{end}]{cell})*$")[0]:
        return data

    def regular(found: re.Match[bytes]) -> bytes:
        if found["quoted"]:
            return found["quoted"]
        if found["literal"].count(b'"') % 2 == 0:  # as in: "Heroes" (live)
            return b'"' + found["literal"].replace(b'"', b'""') + b'"'
        line = len(re.findall(b"\r\n?|\n", data[: found.start()])) + 1
        raise UserError(
            f"{path}, line {line}: a quotation mark is not closed, or stands inside a cell. "
            'Put the cell in quotes and write its own quotes as "".'
        )

    opening = rf'(?<![^{end}]) *+(?:(?P<quoted>"(?:[^"]++|"")*+") *+(?![^{end}])|(?P<literal>"[^{end}]*+))'
    return re.sub(opening.encode(), regular, data)
