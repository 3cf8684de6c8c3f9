"""The model that ships with the package. `run/README.md` is its model card."""

from os import PathLike
from pathlib import Path

PRETRAINED = "pretrained"


def locate_run(name: str | PathLike[str]) -> Path:
    """A run's folder. "pretrained" is the shipped model, unless the current folder holds a run of that name."""
    if str(name) == PRETRAINED and not Path(name, "run.json").exists():
        return Path(__file__).parent / "run"
    return Path(name)
