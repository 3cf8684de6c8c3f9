"""A run's model card, in the form that the Hugging Face hub shows. It names no folder of its maker's."""

import json
from pathlib import Path

from nl2sql_kit.model.runs import Run
from nl2sql_kit.system.files import write_text
from nl2sql_kit.system.terminal import percent


def write_card(run: Run) -> None:
    about, config = run.about, run.config
    base = str(config.encoder.options.get("model", ""))
    is_on_hub = bool(base) and not Path(base).is_absolute()
    metadata = ["library_name: nl2sql-kit", "pipeline_tag: table-question-answering", "tags: [text-to-sql]"]
    if is_on_hub and about.get("encoder_revision"):
        metadata.append(f"base_model: {json.dumps(base)}")
    facts = {
        "Encoder": config.encoder.name,
        "Pretrained model": base if is_on_hub else Path(base).name,
        "Its revision": about.get("encoder_revision"),
        "Heads": ", ".join(f"{slot}: {head.name}" for slot, head in config.slots.items()),
        "Decoder": config.decoder.name,
        "Parameters": f"{about['parameters']:,}",
        "Reads cells": "yes" if about["reads_cells"] else "no",
        "Data": ", ".join(reader.name for reader in (config.data, *config.extra_data)),
        "Training questions": f"{about['examples']['train']:,}",
        "Seed": str(about["seed"]),
        "Plugins, by SHA-256": ", ".join(f"{name}: {sha}" for name, sha in about.get("plugins", {}).items()),
        "Made with": f"nl2sql-kit {about['versions']['nl2sql-kit']}",
    }
    paragraphs = [
        "\n".join(["---", *metadata, "---"]),
        "# A model that turns a question about a table into SQL",
        about["notice"],
        '```python\nimport nl2sql_kit\n\nassistant = nl2sql_kit.load("OWNER/NAME")  # or this folder\n'
        'assistant.ask("table.csv", "How many rows are there?")\n```',
        "\n".join(["| | |", "|---|---|", *(f"| {name} | {fact} |" for name, fact in facts.items() if fact)]),
    ]
    if dev := about.get("best", {}).get("dev"):
        paragraphs.append(
            f"On the {dev['examples']:,} dev questions of its own data, which also chose the epoch, training measured "
            f"LF {percent(dev['lf_accuracy'])} and EX {percent(dev['ex_accuracy'])} ({dev['execution_rules']} rules)."
        )
    write_text(run.card_path, "\n\n".join(filter(None, paragraphs)) + "\n")
