"""Running a plugin's file, which may import the files beside it, and running it again once any of them is edited."""

import importlib.util
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nl2sql_kit.errors import UserError
from nl2sql_kit.system.files import digest
from nl2sql_kit.system.sources import Hashes, file_hashes

_MODULE_NAME = re.compile(r"nl2sql_kit_plugin_(.*)_[0-9a-f]{12}")

_latest: dict[str, str] = {}  # by a file's stem: the module of the version that ran last
_helpers: Hashes = {}  # the modules that plugins imported from beside them


def load_plugin(path: Path) -> None:
    """Run a local file, so that it registers its parts. Only ever called on a file that the user named."""
    if not path.is_file():
        raise UserError(f"{path}: there is no such plugin file. Check the path.")
    hashes = file_hashes(path.resolve())
    name = f"nl2sql_kit_plugin_{path.stem.replace('.', '_')}_{digest(hashes)[:12]}"
    if _latest.get(path.stem) == name:
        return
    spec = importlib.util.spec_from_file_location(name, path.resolve())
    if spec is None or spec.loader is None:
        raise UserError(f"{path}: a plugin must be a Python file, ending in .py.")
    sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        with _importing_from(path.resolve().parent, hashes):
            spec.loader.exec_module(sys.modules[name])
    except Exception as error:  # someone else's code can fail in any way
        del sys.modules[name]
        raise UserError(f"{path}: the plugin failed to load: {type(error).__name__}: {error}") from error
    _latest[path.stem] = name


def plain_name(module: str) -> str:
    """A module's name, the same for every version of a plugin's file."""
    return _MODULE_NAME.sub(r"\1", module)


@contextmanager
def _importing_from(folder: Path, hashes: Hashes) -> Iterator[None]:
    known = hashes.keys() & _helpers.keys()
    if any(hashes[name] != _helpers[name] for name in known):  # edited, or another plugin's file of the same name
        for name in known:
            sys.modules.pop(name, None)
    fresh = hashes.keys() - sys.modules.keys()
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        _helpers.update({name: hashes[name] for name in fresh})
