"""Names for the parts that a config can swap. One registry per kind of part, over `catalogue`."""

import pkgutil
import sys
from collections.abc import Callable
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, TypeVar

import catalogue

from nl2sql_kit.errors import UserError, closest_match
from nl2sql_kit.slots import SLOTS, Slot
from nl2sql_kit.system.files import sha256_of
from nl2sql_kit.system.plugin_files import load_plugin as load_plugin
from nl2sql_kit.system.plugin_files import plain_name

Part = TypeVar("Part", bound=type)


def is_ours(part: Any) -> bool:
    """Whether a class or function is the toolkit's own, and not a plugin's."""
    return str(part.__module__).startswith("nl2sql_kit.")


class Registry:
    """Adds what catalogue lacks: clashes are refused, and a plugin is imported only when it is asked for."""

    def __init__(self, kind: str, noun: str, base: type | str) -> None:
        self.kind, self.noun, self.group = kind, noun, f"nl2sql_kit_{kind}"
        self._base = base
        self._classes = catalogue.Registry(("nl2sql_kit", kind))

    @property
    def base(self) -> type:
        """The class that parts derive from. Importing its package registers the built-in ones."""
        base: type = pkgutil.resolve_name(self._base) if isinstance(self._base, str) else self._base
        return base

    def register(self, name: str) -> Callable[[Part], Part]:
        def add(part: Part) -> Part:
            if not (isinstance(part, type) and issubclass(part, self.base)):
                package = "torch.optim" if self.kind == "optimizer" else "nl2sql_kit"
                raise UserError(f'the {self.noun} "{name}" must be a subclass of {package}.{self.base.__name__}.')
            taken = self._registered().get(name, part)
            # The same class may be defined again, as when a notebook cell is rerun.
            if _full_name(taken) != _full_name(part):
                raise UserError(f'{_full_name(part)} cannot be called "{name}": {_full_name(taken)} is. Rename it.')
            self._classes.register(name, func=part)
            return part

        return add

    def get(self, name: str) -> Any:
        declared = [] if self.is_built_in(name) else self.declared(name)  # scanning the installed packages is slow
        if name in self._registered() and not declared:
            return self._registered()[name]
        if not declared:
            raise UserError(
                f'no {self.noun} is called "{name}".{closest_match(name, self.names())}\n'
                f"  {self.noun.capitalize()}s installed: {', '.join(self.names())}\n"
                f"  To add your own, install a package that declares it in the entry-point group {self.group},\n"
                '  or name its file: under "plugins" in a config, or with --plugin FILE when opening a run.'
            )
        if len(declared) > 1:
            packages = " and ".join(sorted(map(package_of, declared)))
            raise UserError(f'{packages} both declare the {self.noun} "{name}". Uninstall one of them.')
        try:
            return self.register(name)(declared[0].load())
        except Exception as error:  # someone else's code can fail in any way
            raise UserError(
                f'the {self.noun} "{name}" from {package_of(declared[0])} failed to load: '
                f"{type(error).__name__}: {error}\n  Repair or uninstall that package."
            ) from error

    def names(self) -> list[str]:
        return sorted({*self._registered(), *entry_points(group=self.group).names})

    def declared(self, name: str) -> list[EntryPoint]:
        """The installed packages' entry points of this name."""
        return list(entry_points(group=self.group, name=name))

    def is_built_in(self, name: str) -> bool:
        part = self._registered().get(name)
        return part is not None and is_ours(part)

    def source(self, name: str) -> str:
        """A hash of the file that defines a plugin's part. Nothing for a built-in."""
        file = getattr(sys.modules.get(self.get(name).__module__), "__file__", None)
        return sha256_of(Path(file)) if file and not self.is_built_in(name) else ""

    def _registered(self) -> dict[str, Any]:
        _ = self.base
        return self._classes.get_all()


def _full_name(part: type) -> str:
    return f"{plain_name(part.__module__)}.{part.__qualname__}"


def package_of(entry_point: EntryPoint) -> str:
    return f"{entry_point.dist.name} {entry_point.dist.version}" if entry_point.dist else entry_point.value


def add_slot(slot: Slot) -> Registry:
    """Declare a slot beyond the built-in ones. Its heads are registered with the registry that this returns."""
    is_taken = slot.name in ("reader", "encoder", "decoder", "optimizer", "schedule", *_BUILT_IN_SLOTS)
    if is_taken or not slot.name.isidentifier():
        raise UserError(f'a slot cannot be called "{slot.name}". Choose a new name, of letters and underscores.')
    if slot.write is None or not set(slot.given) <= SLOTS.keys():
        raise UserError(f'the slot "{slot.name}" needs `write`, and can only be given slots that are declared.')
    SLOTS[slot.name] = slot
    heads[slot.name] = _heads_of(slot)
    return heads[slot.name]


def load_installed_slots() -> list[str]:
    """Import the modules that installed packages name in the group nl2sql_kit_slot. Returns what went wrong."""
    problems = []
    for entry_point in entry_points(group="nl2sql_kit_slot"):
        try:
            entry_point.load()
        except Exception as error:  # someone else's code can fail in any way
            problems.append(f'the slot "{entry_point.name}" from {package_of(entry_point)} failed to load: {error}')
    return problems


def heads_of(slot: str, place: str) -> Registry:
    problems = [] if slot in heads else load_installed_slots()
    if slot not in heads:
        raise UserError(
            f"{place}: unknown key.{closest_match(slot, heads)}\n  Keys here: {', '.join(heads)}\n"
            '  For a slot of your own, name its file: under "plugins" in a config, or with --plugin FILE.'
            + "".join(f"\n  {problem}" for problem in problems)
        )
    return heads[slot]


def registries() -> list[Registry]:
    return [reader, encoder, *heads.values(), decoder, optimizer, schedule]


def _heads_of(slot: Slot) -> Registry:
    return Registry(slot.name, f"{slot.name} head", slot.head)


def __getattr__(name: str) -> Registry:
    """Each slot's heads, as in `registry.aggregation`."""
    if name not in heads:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return heads[name]


reader = Registry("reader", "reader", "nl2sql_kit.data.readers:Reader")
encoder = Registry("encoder", "encoder", "nl2sql_kit.encoders.base:Encoder")
heads = {name: _heads_of(slot) for name, slot in SLOTS.items()}
decoder = Registry("decoder", "decoder", "nl2sql_kit.decoders.base:Decoder")
optimizer = Registry("optimizer", "optimizer", "nl2sql_kit.training.optimizers:Optimizer")
schedule = Registry("schedule", "schedule", "nl2sql_kit.training.schedules:Schedule")

_BUILT_IN_SLOTS = tuple(SLOTS)
