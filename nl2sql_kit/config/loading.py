"""Reading a config: overrides, relative paths, plugins, and the check of each component."""

import copy
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from nl2sql_kit import registry
from nl2sql_kit.config.components import validated
from nl2sql_kit.config.schema import CONFIG_FORMAT, Config, Heads
from nl2sql_kit.errors import UserError
from nl2sql_kit.pretrained import PRETRAINED, locate_run
from nl2sql_kit.slots import CORE_SLOTS, SLOTS
from nl2sql_kit.system.files import check_format, read_json


def load_config(path: Path, overrides: Mapping[str, Any] | None = None, added_data: Iterable[Path] = ()) -> Config:
    """Read a config that the user named, and load its plugins."""
    values = overridden(anchored(read_json(path), path.parent), overrides or {})
    for folder in added_data:
        values["extra_data"] = [*values.get("extra_data", ()), {"name": "wikisql", "path": str(folder.resolve())}]
    return build_config(values, str(path))


def build_config(values: dict[str, Any], source: str) -> Config:
    check_format(values.get("format", CONFIG_FORMAT), CONFIG_FORMAT, source)
    config: Config = validated(Config, values, f"{source}, ")
    if config.training.start_from:  # the run supplies the parts that the config leaves out, but never its plugins
        stored = read_json(locate_run(config.training.start_from) / "config.json")
        config = validated(Config, {part: stored.get(part) for part in ("encoder", "heads")} | values, f"{source}, ")
    for plugin in config.plugins:
        registry.load_plugin(Path(plugin))
    config.data = config.data.resolved(registry.reader, f"{source}, data")
    config.extra_data = [
        extra.resolved(registry.reader, f"{source}, extra_data.{index}")
        for index, extra in enumerate(config.extra_data)
    ]
    config.encoder = config.encoder.resolved(registry.encoder, f"{source}, encoder")
    heads = {}
    for slot, head in config.slots.items():
        place = f"{source}, heads.{slot}"
        heads[slot] = head.resolved(registry.heads_of(slot, place), place)
        if absent := [earlier for earlier in SLOTS[slot].given if earlier not in config.slots]:
            raise UserError(f'{place}: its head is given the choice of "{absent[0]}". Name a head for that slot too.')
    config.heads = Heads.model_validate(heads)
    config.decoder = config.decoder.resolved(registry.decoder, f"{source}, decoder")
    return config


def parse_overrides(settings: Iterable[str]) -> dict[str, Any]:
    """Read `--set KEY=VALUE`. A value is JSON if it parses as such, and text otherwise."""
    overrides = {}
    for setting in settings:
        key, equals, text = setting.partition("=")
        if not equals or not key:
            raise UserError(f'--set {setting}: write KEY=VALUE, as in "training.epochs=3".')
        try:
            overrides[key] = text if key.endswith((".path", ".tables")) and text != "null" else json.loads(text)
        except ValueError:
            overrides[key] = text
    return overrides


def overridden(values: dict[str, Any], overrides: Mapping[str, Any], folder: Path = Path()) -> dict[str, Any]:
    """A copy with each dotted key set; `heads.*` stands for all six. New paths are relative to `folder`."""
    values = copy.deepcopy(values)
    overrides = {
        key.replace("heads.*", f"heads.{slot}"): value for key, value in overrides.items() for slot in CORE_SLOTS
    }
    # Names first: another component drops the old one's options, but not those given here.
    for key, value in sorted(overrides.items(), key=lambda item: not item[0].endswith(".name")):
        *parents, last = key.split(".")
        section = values
        for parent in parents:
            section = section.setdefault(parent, {})
            if not isinstance(section, dict):
                raise UserError(f'{key}: "{parent}" has no keys of its own. Set "{parent}" as a whole.')
        if last == "name" and section.get("name") != value:
            section.clear()
        section[last] = copy.deepcopy(value)
    return anchored(values, folder)


def anchored(values: Any, folder: Path, key: str = "") -> Any:
    """The config with its relative paths made absolute, starting from `folder`."""
    if isinstance(values, dict):
        return {name: anchored(value, folder, name) for name, value in values.items()}
    if isinstance(values, list):
        return [anchored(value, folder, key) for value in values]
    if key == "start_from" and values == PRETRAINED and not (folder / PRETRAINED / "run.json").exists():
        return values
    if isinstance(values, str) and key in ("path", "tables", "plugins", "start_from", "model"):
        path = (folder / Path(values).expanduser()).resolve()
        return values if key == "model" and not path.is_dir() else str(path)  # a model may be a name on the hub
    return values


def differences(first: Any, second: Any, key: str = "") -> list[tuple[str, Any, Any]]:
    """The dotted keys at which two configs differ, each with both values."""
    if not (isinstance(first, dict) and isinstance(second, dict)):
        return [] if first == second else [(key, first, second)]
    return [
        difference
        for name in first | second
        for difference in differences(first.get(name), second.get(name), f"{key}.{name}".lstrip("."))
    ]
