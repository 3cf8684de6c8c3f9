"""Parquet files, and folders of their parts."""

import re
from ast import literal_eval
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from nl2sql_kit.errors import UserError
from nl2sql_kit.tables.readers.frames import header_of
from nl2sql_kit.tables.readers.layout import Layout
from nl2sql_kit.tables.readers.limits import check_size
from nl2sql_kit.tables.readers.raw import from_arrow

ENDINGS = (".parquet", ".pq")

_PART = re.compile(r"=|^(?:part|data)?[-._]?\d|^[0-9a-f]{16}|-\d+-of-\d+")


def parts_of(folder: Path) -> list[Path]:
    """Without what writers keep beside the data, such as _delta_log."""
    parts = (path for path in folder.rglob("*") if path.suffix.lower() in ENDINGS and path.is_file())
    return sorted(path for path in parts if not any(name[0] in "._" for name in path.relative_to(folder).parts))


def is_in_parts(folder: Path) -> bool:
    """Whether the folder is one table, as its names show, and not a table for each file."""
    names = [str(part.relative_to(folder)) for part in parts_of(folder)]
    return bool(names) and (folder.suffix.lower() in ENDINGS or all(map(_PART.search, names)))


def read_parquet(path: Path) -> Layout:
    if (path / "_delta_log").exists():
        raise UserError(f"{path} is a Delta table, whose parts may hold deleted rows. Export it as Parquet.")
    paths = parts_of(path) if path.is_dir() else [path]
    about = [pyarrow.parquet.read_metadata(each) for each in paths]
    groups = [each.row_group(at) for each in about for at in range(each.num_row_groups)]
    check_size(path, rows=sum(each.num_rows for each in about), columns=max(each.num_columns for each in about))
    check_size(f"{path}, unpacked,", size=sum(group.total_byte_size for group in groups))
    check_size(path, cells=sum(group.column(at).num_values for group in groups for at in range(group.num_columns)))
    parts, size = list[Any](), 0
    for each, metadata in zip(paths, about, strict=True):
        # As dictionaries, a long text that is repeated takes no room until its size is known.
        texts = [column.path for column in metadata.schema if column.physical_type == "BYTE_ARRAY"]
        with pyarrow.parquet.ParquetFile(each, metadata=metadata, read_dictionary=texts) as file:
            part = file.read(use_threads=False)
        size += sum(_unpacked_size(chunk) for column in part.columns for chunk in column.chunks)
        check_size(f"{path}, unpacked,", size=size)
        for key, _, value in (name.partition("=") for name in each.relative_to(path).parts[:-1]):
            if value and key not in part.column_names:  # a folder such as year=2024 stands for a column
                cell = None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
                part = part.append_column(key, pa.repeat(pa.scalar(cell, pa.string()), len(part)))
        if parts and set(part.column_names) != set(parts[0].column_names):
            raise UserError(f"{each} has other columns than {paths[0]}, so they are not one table. Name one file.")
        parts.append(part)
    return _laid_out(pa.concat_tables(parts, promote_options="permissive") if len(parts) > 1 else parts[0], len(parts))


def _unpacked_size(array: Any) -> int:
    if pa.types.is_dictionary(array.type):
        return int(pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0)
    if pa.types.is_struct(array.type):
        return sum(map(_unpacked_size, array.flatten()))
    return _unpacked_size(array.values) if pa.types.is_nested(array.type) else int(array.nbytes)


def _laid_out(table: Any, parts: int) -> Layout:
    """A DataFrame's index comes first, unless it only numbers the rows."""
    about = table.schema.pandas_metadata or {}
    named = list(zip(table.column_names, table.columns, strict=True))
    stored = [index for index in about.get("index_columns", ()) if isinstance(index, str)]
    index = [("" if name.startswith("__index_level_") else name, cells) for name, cells in named if name in stored]
    for each in about.get("index_columns", ()):
        if (
            isinstance(each, dict)
            and parts == 1
            and len(range(each["start"], each["stop"], each["step"])) == len(table)
        ):
            index.append((each["name"] or "", pa.array(np.arange(each["start"], each["stop"], each["step"]))))
    has_levels = len(about.get("column_indexes", ())) > 1
    others = [(_levels(name) if has_levels else name, cells) for name, cells in named if name not in stored]
    return header_of(
        [(name, from_arrow(cells)) for name, cells in index], [(name, from_arrow(cells)) for name, cells in others]
    )


def _levels(name: str) -> Any:
    """pandas stores the name of a column with two levels as the text of a tuple."""
    return literal_eval(name) if name.startswith("(") else name
