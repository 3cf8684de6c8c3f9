"""Reading JSON with errors that name the line, and writing files atomically."""

import bz2
import codecs
import csv
import glob
import gzip
import hashlib
import json
import lzma
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from nl2sql_kit.errors import UserError

Records = Iterable[tuple[str, dict[str, Any]]]  # each with its place, as in "FILE, line N"

COMPRESSED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_BYTE_ORDER_MARKS = {codecs.BOM_UTF8: "utf-8-sig", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_PIECE = 1 << 22  # bytes

_FORMULA = re.compile(r"""[\s"']*(?:[=+@]|-(?![\d.]+$))""")


def cache_folder() -> Path:
    return Path(os.environ.get("NL2SQL_KIT_CACHE") or user_cache_path("nl2sql-kit"))


def read_text(path: Path, encoding: str = "utf-8") -> str:
    return "".join(text_pieces(path, encoding))


def text_pieces(path: Path, encoding: str, opener: Callable[..., Any] = open) -> Iterator[str]:
    """The file's text, a few megabytes at a time. A byte-order mark overrules `encoding`."""
    lines = 0
    try:
        "a".encode(encoding)  # unlike a look-up, this refuses codecs such as "zip" too
        with opener(path, "rb") as stream:
            data = stream.read(_PIECE)
            marked = (name for mark, name in _BYTE_ORDER_MARKS.items() if data.startswith(mark))
            is_wide = codecs.lookup(encoding).name == "utf-32"  # its mark starts like UTF-16's
            decoder = codecs.getincrementaldecoder(encoding if is_wide else next(marked, encoding))()
            while data:
                yield (piece := decoder.decode(data))
                lines, data = lines + piece.count("\n"), stream.read(_PIECE)
            yield decoder.decode(b"", final=True)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror or error}. Check the path.") from error
    except LookupError as error:
        raise UserError(f'there is no encoding "{encoding}". Use a name such as windows-1252.') from error
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            lines += error.object.count(b"\n", 0, error.start)
        raise UserError(
            f"{path}, line {lines + 1}: the text is not in the encoding {encoding}. Save the file as UTF-8. "
            "For a table you can instead name its encoding, as in --encoding windows-1252."
        ) from error


def read_lines(path: Path) -> list[str]:
    # Not splitlines(): JSON strings and cells may hold U+2028 and its kin unescaped.
    return re.split("\r\n?|\n", read_text(path))


def parse_json(text: str, place: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text.strip() else ""
        raise UserError(f"{place}: not valid JSON: {error.msg} ({line}column {error.colno}). Correct it.") from error
    except (RecursionError, ValueError) as error:
        raise UserError(f"{place}: the JSON is nested too deeply or holds an oversized number.") from error


def read_json(path: Path) -> dict[str, Any]:
    return _as_object(parse_json(read_text(path), str(path)), str(path))


def parse_json_lines(lines: Iterable[str], path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each non-blank line's object, with its place ("FILE, line N") for error messages."""
    for number, line in enumerate(lines, start=1):
        if line.strip():
            place = f"{path}, line {number}"
            if line.lstrip().startswith("["):
                raise UserError(f"{place}: this is a JSON array. Save it as JSON Lines, with one object on each line.")
            yield place, _as_object(parse_json(line, place), place)


def read_json_lines(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    return parse_json_lines(read_lines(path), path)


def _as_object(value: Any, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise UserError(f"{place}: expected a JSON object in braces, found {type(value).__name__}.")
    return value


def check_format(found: object, supported: int, place: object) -> None:
    if found not in range(1, supported + 1):
        raise UserError(
            f"{place}: format version {found} is not one that this release reads ({supported}). Upgrade nl2sql-kit."
        )


def refuse_existing(path: Path, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise UserError(f"{path} already exists. Choose another name, or pass --overwrite.")


def refuse_input_as_output(output: Path, *inputs: Path) -> None:
    if output.exists() and any(source.exists() and output.samefile(source) for source in inputs):
        raise UserError(f"{output} is also an input and would be lost. Choose another output file.")


def refuse_folder_as_file(path: Path) -> None:
    if path.is_dir():
        raise UserError(f"{path} is a folder. Name a file to write.")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A scratch path that replaces `path` once the block succeeds. It may be a file or a new folder."""
    refuse_folder_as_file(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    clear_partial_files(path.parent, path.name)
    # A folder, so that a library's own temporary files land in it too.
    workplace = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        workplace.mkdir(exist_ok=True)
        yield workplace / path.name
        (workplace / path.name).replace(path)
    except OSError as error:
        if error.errno and (error.filename is None or str(workplace) in str(error.filename)):
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from error
        raise
    finally:
        shutil.rmtree(workplace, ignore_errors=True)


def clear_partial_files(folder: Path, name: str | None = None) -> None:
    """Remove what killed processes left half written: of one file, or of all."""
    for partial in folder.glob(f".{glob.escape(name) if name else '*'}.*.partial"):
        import psutil  # seldom needed

        writer = partial.suffixes[-2][1:]
        if not writer.isdecimal() or (name and psutil.pid_exists(int(writer))):
            continue
        if partial.is_dir():
            shutil.rmtree(partial, ignore_errors=True)
        else:
            partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def write_json_lines(path: Path, records: Iterable[Any]) -> None:
    write_text(path, "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records))


def write_rows(path: Path, rows: Iterable[Iterable[Any]]) -> None:
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows(map(_spreadsheet_cell, row) for row in rows)


def write_csv(path: Path, records: Sequence[Mapping[str, Any]]) -> None:
    keys = list(dict.fromkeys(key for record in records for key in record))
    write_rows(path, [keys, *([record.get(key) for key in keys] for record in records)] if records else [])


def _spreadsheet_cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return defused(value) if isinstance(value, str) else value


def defused(text: str) -> str:
    """With a leading apostrophe if a spreadsheet would otherwise run the text as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def undefused(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text[1:]) else text


def sha256_of(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def digest(value: Any) -> str:
    """A SHA-256 of anything that JSON can spell."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()
