"""Reading a config: overrides, relative paths, plugins, and the check of each component."""

import copy
import inspect
import json
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from nl2sql_kit import registry
from nl2sql_kit.config.components import validated
from nl2sql_kit.config.schema import CONFIG_FORMAT, Config, Heads
from nl2sql_kit.errors import UserError, closest_match
from nl2sql_kit.pretrained import is_run_name, locate_run
from nl2sql_kit.recipes import recipe_text
from nl2sql_kit.slots import CORE_SLOTS, SLOTS
from nl2sql_kit.system.files import check_format, read_json


def load_config(
    source: Path | str | Mapping[str, Any], overrides: Mapping[str, Any] | None = None, added_data: Iterable[Path] = ()
) -> Config:
    """Read a config that the user named, and load its plugins."""
    values = overridden(config_values(source), overrides or {})
    for folder in added_data:
        values["extra_data"] = [*values.get("extra_data", ()), {"name": "wikisql", "path": str(folder.resolve())}]
    return build_config(values, "the config" if isinstance(source, Mapping) else str(source))


def config_values(source: Path | str | Mapping[str, Any], folder: Path = Path()) -> Any:
    """From a file, a recipe's name, or the config itself. Relative paths start at the file, or else at `folder`."""
    if isinstance(source, Mapping):
        return anchored(dict(source), folder)
    if isinstance(source, Path) or source.endswith(".json"):
        return anchored(read_json(folder / source), (folder / source).parent)
    return json.loads(recipe_text(source))


def build_config(values: dict[str, Any], source: str) -> Config:
    check_format(values.get("format", CONFIG_FORMAT), CONFIG_FORMAT, source)
    config: Config = validated(Config, _with_parts_of_start(values), f"{source}, ")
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
    _check_training(config, f"{source}, training")
    return config


def _with_parts_of_start(values: dict[str, Any]) -> dict[str, Any]:
    """The run that training starts from supplies each part that the config does not name, but never its plugins."""
    training, heads = values.get("training"), values.get("heads", {})
    start = training.get("start_from") if isinstance(training, dict) else None
    if not (start and isinstance(start, str) and isinstance(heads, dict)):
        return values
    path = locate_run(start) / "config.json"
    if not path.is_file():
        raise UserError(f"training.start_from: {start} is not a run folder. Train that run first, or use --from RUN.")
    stored = read_json(path)

    def inherited(ours: Any, theirs: Any) -> Any:
        return theirs | ours if isinstance(ours, dict) and isinstance(theirs, dict) and "name" not in ours else ours

    stored_heads = stored.get("heads", {})
    merged = {slot: inherited(heads.get(slot, {}), stored_heads.get(slot)) for slot in stored_heads | heads}
    return values | {
        "encoder": inherited(values.get("encoder", {}), stored.get("encoder")),
        "decoder": inherited(values.get("decoder", {}), stored.get("decoder")),
        "heads": {slot: head for slot, head in merged.items() if head is not None},
    }


def _check_training(config: Config, place: str) -> None:
    settings = config.training
    if settings.optimizer:
        settings.optimizer = settings.optimizer.resolved(registry.optimizer, f"{place}.optimizer")
    if settings.schedule:
        settings.schedule = settings.schedule.resolved(registry.schedule, f"{place}.schedule")
    if settings.lora and settings.only_heads:
        raise UserError(f"{place}: only_heads freezes the encoder, and lora trains it. Choose one.")
    named = {
        "loss_weights": [name.partition("/")[0] for name in settings.loss_weights],
        "only_heads": settings.only_heads if isinstance(settings.only_heads, list) else [],
    }
    for key, slots in named.items():
        for slot in slots:
            if slot not in config.slots:
                raise UserError(
                    f'{place}.{key}: the model has no slot "{slot}".{closest_match(slot, config.slots)}\n'
                    f"  Its slots: {', '.join(config.slots)}"
                )


def model_parts(config: Config) -> list[Any]:
    """The classes and functions, other than the toolkit's fixed ones, that make up a config's model."""
    heads = [registry.heads[slot].get(head.name) for slot, head in config.slots.items()]
    labels = [SLOTS[slot].label for slot in config.slots if inspect.isfunction(SLOTS[slot].label)]
    return [registry.encoder.get(config.encoder.name), *heads, *labels]


def training_parts(config: Config) -> list[Any]:
    chosen = ((registry.optimizer, config.training.optimizer), (registry.schedule, config.training.schedule))
    return [*model_parts(config), *(parts.get(choice.name) for parts, choice in chosen if choice)]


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
            if section.get(parent) is None:
                section[parent] = {}
            section = section[parent]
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
    if isinstance(values, PathLike):
        values = str((folder / values).resolve())
    if key == "start_from" and isinstance(values, str) and is_run_name(values, folder):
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
