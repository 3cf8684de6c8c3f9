"""What is installed: every component's options and origin, and the config's JSON Schema over them."""

import inspect
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from nl2sql_kit import registry
from nl2sql_kit.config.components import options_model
from nl2sql_kit.config.schema import Config
from nl2sql_kit.errors import UserError
from nl2sql_kit.registry import Registry, package_of


def take_inventory(plugins: Iterable[Path]) -> dict[str, Any]:
    """Components by kind and name. One that is broken or clashes is listed under "problems" instead."""
    problems = registry.load_installed_slots()
    for plugin in plugins:
        try:
            registry.load_plugin(plugin)
        except UserError as error:
            problems.append(str(error))
    inventory: dict[str, Any] = {parts.kind: {} for parts in registry.registries()}
    for parts in registry.registries():
        for name in parts.names():
            if parts.is_built_in(name):
                problems += [
                    f'{package_of(each)} declares the {parts.noun} "{name}", which is built in. Its own is ignored.'
                    for each in parts.declared(name)
                ]
            try:
                inventory[parts.kind][name] = _describe(parts, name)
            except UserError as error:
                problems.append(str(error))
    return inventory | {"problems": problems}


def _describe(parts: Registry, name: str) -> dict[str, Any]:
    part, declared = parts.get(name), parts.declared(name)
    if parts.is_built_in(name):
        origin = "built in"
    else:
        origin = package_of(declared[0]) if declared else getattr(sys.modules.get(part.__module__), "__file__", "")
    options = options_model(part).model_json_schema()["properties"]
    return {"summary": inspect.cleandoc(part.__doc__ or "").partition("\n")[0], "origin": origin, "options": options}


def config_schema(plugins: Iterable[Path]) -> dict[str, Any]:
    inventory, schema = take_inventory(plugins), Config.model_json_schema()

    def choice(kind: str) -> dict[str, Any]:
        return {"oneOf": [_component_schema(name, about) for name, about in inventory[kind].items()]}

    properties = schema["properties"]
    properties |= {"data": choice("reader"), "encoder": choice("encoder"), "decoder": choice("decoder")}
    properties["extra_data"]["items"] = choice("reader")
    schema["$defs"]["Heads"] |= {
        "properties": {slot: choice(slot) for slot in registry.heads},
        "additionalProperties": False,
    }
    for kind in ("optimizer", "schedule"):
        schema["$defs"]["Training"]["properties"][kind]["anyOf"] = [choice(kind), {"type": "null"}]
    del schema["$defs"]["Component"]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _component_schema(name: str, about: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "description": about["summary"],
        "properties": {"name": {"const": name}, **about["options"]},
        "required": ["name", *(option for option, details in about["options"].items() if "default" not in details)],
        "additionalProperties": False,
    }
