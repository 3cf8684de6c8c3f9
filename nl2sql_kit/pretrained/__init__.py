"""Runs that are known by name: the one that ships with the package, and those on the Hugging Face hub.

`run/README.md` is the shipped model's card.
"""

import re
from os import PathLike, fspath
from pathlib import Path

from nl2sql_kit.errors import UserError

PRETRAINED = "pretrained"

_HUB_NAME = re.compile(r"(?P<repository>(?P<owner>\w[\w.-]*)/\w[\w.-]*)(?:@(?P<revision>[\w.-]+))?")
_OUTPUT_FOLDERS = ("runs", "studies")  # a mistyped path in these must never fetch a stranger's model
_RUN_FILES = ("run.json", "config.json", "decoder.json", "model.safetensors", "encoder/*")


def is_run_name(name: str, folder: Path = Path()) -> bool:
    """Whether this is "pretrained" or OWNER/NAME on the hub, rather than a path. What is in `folder` comes first."""
    if name == PRETRAINED:
        return not (folder / name / "run.json").exists()
    found = _HUB_NAME.fullmatch(name)
    return found is not None and found["owner"] not in _OUTPUT_FOLDERS and not (folder / found["owner"]).exists()


def locate_run(name: str | PathLike[str]) -> Path:
    """A run's folder. One on the hub is downloaded into the hub's cache."""
    name = fspath(name)
    if not is_run_name(name):
        return Path(name)
    return Path(__file__).parent / "run" if name == PRETRAINED else _downloaded(name)


def _downloaded(name: str) -> Path:
    from huggingface_hub import snapshot_download  # slow to import

    repository, _, revision = name.partition("@")
    try:
        return Path(snapshot_download(repository, revision=revision or None, allow_patterns=list(_RUN_FILES)))
    except Exception as error:  # the hub client raises many kinds
        cause = str(error).strip().partition("\n")[0]
        raise UserError(
            f'there is no run folder "{name}", and the Hugging Face hub did not supply one: {cause}\n'
            "  Check the name and the connection."
        ) from error


def run_files(folder: Path) -> list[Path]:
    """The files that make up a run, which no command's output may replace."""
    return [path for name in (*_RUN_FILES, "checkpoint.safetensors") for path in folder.glob(name)]
