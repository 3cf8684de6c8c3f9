"""Fetching the WikiSQL release into the user's cache, once."""

import shutil
import tarfile
from collections.abc import Mapping
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlopen

from filelock import FileLock

from nl2sql_kit.errors import UserError
from nl2sql_kit.system.files import atomic, cache_folder, read_json_lines, sha256_of
from nl2sql_kit.system.terminal import say

RELEASE_URL = "https://github.com/salesforce/WikiSQL/raw/master/data.tar.bz2"
# The release publishes no checksum of its own, so the question files inside it are checked.
QUESTION_HASHES = {
    "train": "b52247eab1ea56bd5d181b54814449495740df52492193f36926bdc2ee822488",
    "dev": "61a857df71dc3c72185d57b3ea9b6df906e8a55fa78daa590edb87fc42871b7c",
    "test": "c63d294367a0931ba4cfdd1c5baaa2d73d4cc6d9ca57372e492a2b86d7f2d7d7",
}
MAX_MEMBER_BYTES = 500_000_000
_REMEDY = "Try again, or unpack the release yourself and pass --set data.path=DIR."


def wikisql_folder(url: str = RELEASE_URL, hashes: Mapping[str, str] = QUESTION_HASHES) -> Path:
    folder = cache_folder() / "wikisql"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            say(f"Downloading WikiSQL from {url} to {folder}")
            with atomic(folder) as scratch:
                scratch.mkdir()
                _unpack(url, {f"{split}{end}" for split in hashes for end in (".jsonl", ".tables.jsonl")}, scratch)
                _verify(url, hashes, scratch)
    return folder


def _unpack(url: str, wanted: set[str], folder: Path) -> None:
    # Only plain files of known names are copied out, so no path or link in the archive is ever followed.
    try:
        with urlopen(url, timeout=60) as response, tarfile.open(fileobj=response, mode="r|bz2") as archive:
            for member in archive:
                name = member.name.removeprefix("./").removeprefix("data/")
                if member.size > MAX_MEMBER_BYTES:
                    raise UserError(f"{url}: {member.name} is far larger than any file of WikiSQL. {_REMEDY}")
                if name in wanted and member.isfile() and (source := archive.extractfile(member)):
                    with (folder / name).open("wb") as target:
                        shutil.copyfileobj(source, target)
    except (OSError, EOFError, HTTPException, tarfile.TarError) as error:
        raise UserError(f"{url} could not be downloaded: {error}. {_REMEDY}") from error
    if missing := sorted(wanted - {path.name for path in folder.iterdir()}):
        raise UserError(f"{url} lacks {', '.join(missing)}. {_REMEDY}")


def _verify(url: str, hashes: Mapping[str, str], folder: Path) -> None:
    for split, expected in hashes.items():
        if sha256_of(folder / f"{split}.jsonl") != expected:
            raise UserError(f"{url}: {split}.jsonl does not have the expected SHA-256. {_REMEDY}")
        tables = {record.get("id") for _, record in read_json_lines(folder / f"{split}.tables.jsonl")}
        if not all(record["table_id"] in tables for _, record in read_json_lines(folder / f"{split}.jsonl")):
            raise UserError(f"{url}: {split}.tables.jsonl lacks tables that the questions name. {_REMEDY}")
