"""Hashes of the code behind a class or a function, so that an edit to any of it outdates what it produced.

That code is its file and, as far as `import` statements lead, the toolkit's modules and the files that lie beside it
or in its own package. Other libraries are left out.
"""

import ast
import inspect
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any, NamedTuple

from nl2sql_kit.system.files import digest, sha256_of

_TOOLKIT = "nl2sql_kit"
_LIBRARY_FOLDERS = ("site-packages", "dist-packages")
_LIBRARIES = {*sys.stdlib_module_names, "torch", "transformers"} - {"__main__"}  # whose classes parts derive from

Hashes = dict[str, str]  # by module


class _Module(NamedTuple):
    name: str
    file: Path

    @property
    def is_package(self) -> bool:
        return self.file.stem == "__init__"

    @property
    def package(self) -> str:
        return self.name if self.is_package else self.name.rpartition(".")[0]

    @property
    def root(self) -> Path:
        """The folder from which its top-level name is imported."""
        return self.file.parents[len(self.package.split(".")) if self.package else 0]


def source_hashes(parts: Iterable[Any], *, with_toolkit: bool = True) -> Hashes:
    modules, hashes, waiting = [], {}, list(parts)
    while waiting:
        part = waiting.pop()
        if part.__module__.partition(".")[0] in _LIBRARIES:
            continue
        file = getattr(sys.modules.get(part.__module__), "__file__", None)
        if file and Path(file).is_file():
            is_top_level = "." not in part.__module__ and Path(file).stem != "__init__"
            modules.append(_Module(Path(file).stem if is_top_level else part.__module__, Path(file)))
        else:  # defined in a notebook, which keeps the source of functions alone
            hashes[part.__qualname__] = digest(list(_function_sources(part)))
            waiting += getattr(part, "__bases__", ())
    return hashes | _with_imports(modules, with_toolkit)


def file_hashes(path: Path) -> Hashes:
    """Of a file, and of those beside it that it imports."""
    return _with_imports([_Module(path.stem, path)], with_toolkit=False)


def _function_sources(part: Any) -> Iterator[str]:
    for function in filter(inspect.isfunction, (part, *vars(part).values())):
        with suppress(OSError):
            yield inspect.getsource(function)


def _with_imports(waiting: list[_Module], with_toolkit: bool) -> Hashes:
    seen: set[_Module] = set()
    while waiting:
        module = waiting.pop()
        if module not in seen and (with_toolkit or not _is_toolkit(module.name)):
            seen.add(module)
            waiting += _imported_by(module)
    hashes: Hashes = {}
    for name, file in sorted(seen):  # two plugins may each have a helper of one name
        hashes[name] = hashes.get(name, "") + sha256_of(file)
    return hashes


def _imported_by(module: _Module) -> Iterator[_Module]:
    for source, member in _imports(module):
        if _is_toolkit(source):
            yield from _in_toolkit(source, member)
        elif module.root.name not in _LIBRARY_FOLDERS or source.split(".")[0] == module.name.split(".")[0]:
            steps = [*source.split("."), member] if member else source.split(".")
            for count in range(1, len(steps) + 1):
                stem = module.root.joinpath(*steps[:count])
                files = filter(Path.is_file, (stem.with_suffix(".py"), stem / "__init__.py"))
                yield from (_Module(".".join(steps[:count]), file) for file in files)


def _in_toolkit(name: str, member: str) -> list[_Module]:
    """The one module that defines `member`. A package would lead to every built-in part, used or not."""
    spec = find_spec(name)
    if spec is None or spec.origin is None:
        return []
    module = _Module(name, Path(spec.origin))
    if module.is_package and member:
        if submodule := _in_toolkit(f"{name}.{member}", ""):
            return submodule
        for source, offered in _imports(module):
            if offered == member and _is_toolkit(source) and source != name:
                return _in_toolkit(source, member)
    return [] if name == _TOOLKIT else [module]


def _is_toolkit(name: str) -> bool:
    return name.partition(".")[0] == _TOOLKIT


def _imports(module: _Module) -> list[tuple[str, str]]:
    return _parsed_imports(module.file.read_bytes(), module.package) if module.file.suffix == ".py" else []


@lru_cache(maxsize=1024)
def _parsed_imports(source: bytes, package: str) -> list[tuple[str, str]]:
    """Each module that is named, with the member that is taken from it, if any."""
    found = []
    with suppress(SyntaxError, ValueError, ImportError):  # running the file reports these
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Import):
                found += [(alias.name, "") for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                name = resolve_name("." * node.level + (node.module or ""), package)
                found += [(name, alias.name) for alias in node.names]
    return found
