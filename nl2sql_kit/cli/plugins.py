"""Commands that describe the installed components."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from nl2sql_kit.cli.options import AsJson, Overwrite, Plugins
from nl2sql_kit.system.files import write_json
from nl2sql_kit.system.outputs import check_output, record_output
from nl2sql_kit.system.terminal import say, show_json, show_table


def plugins(files: Plugins = None, as_json: AsJson = False) -> None:
    """List every component with its options, their defaults, and where it comes from."""
    from nl2sql_kit.config.inventory import take_inventory

    inventory = take_inventory(files or ())
    if as_json:
        show_json(inventory)
        return
    rows = [
        (
            kind,
            name,
            about["origin"],
            ", ".join(_spelled(option, details) for option, details in about["options"].items()),
        )
        for kind, parts in inventory.items()
        if kind != "problems"
        for name, about in parts.items()
    ]
    show_table(["kind", "name", "origin", "options"], rows)
    for problem in inventory["problems"]:
        say(f"warning: {problem}", "yellow")


def _spelled(option: str, details: dict[str, object]) -> str:
    return f"{option}={json.dumps(details['default'])}" if "default" in details else f"{option} (required)"


def schema(
    out: Annotated[Path | None, Option(help="By default it is printed.")] = None,
    overwrite: Overwrite = False,
    files: Plugins = None,
) -> None:
    """Export the config's JSON Schema, for an editor to complete and check keys."""
    from nl2sql_kit.config.inventory import config_schema

    check_output("schema", out, overwrite, files or ())
    if out:
        write_json(out, config_schema(files or ()))
        record_output("schema", out)
    else:
        show_json(config_schema(files or ()))
