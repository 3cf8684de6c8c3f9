"""Training on added labels: keeping the decoder's fit, and keeping dev out of the labels."""

from collections.abc import Sequence
from typing import Any

from nl2sql_kit.config.schema import Config
from nl2sql_kit.data.example import Example
from nl2sql_kit.decoders import Decoder
from nl2sql_kit.model.runs import Run
from nl2sql_kit.pretrained import locate_run
from nl2sql_kit.system.files import read_json, read_json_lines
from nl2sql_kit.system.terminal import say
from nl2sql_kit.text.spans import fold


def inherit_fit(decoder: Decoder, config: Config) -> dict[str, Any]:
    """Load what the same decoder had fitted in the run that training starts from, and return it."""
    source = _source(config)
    if source is None or source.config.decoder.name != config.decoder.name:
        return {}
    if fitted := read_json(source.decoder_path):
        decoder.load(fitted)
    return fitted


def without_dev_questions(
    added: Sequence[Sequence[Example]], dev: Sequence[Example], config: Config
) -> list[list[Example]]:
    """Each reader's examples, less those that would raise the dev score by being learned by heart."""
    scored = {(each.table.id, fold(each.question)) for each in dev}
    kept = [[each for each in part if (each.table.id, fold(each.question)) not in scored] for part in added]
    if count := sum(map(len, added)) - sum(map(len, kept)):
        say(f"Left out {count:,} added questions that are in dev too.", "yellow")
    source = _source(config)
    if added and source and source.predictions_path.exists():
        records = (record for _, record in read_json_lines(source.predictions_path))
        scored = {(record["table_id"], fold(record["nlu"])) for record in records}
        if count := sum((each.table.id, fold(each.question)) in scored for part in kept for each in part):
            say(
                f"{count:,} added questions are in the dev split of {source.folder}. "
                "The new run's score on that split will be too high: compare the two on other questions.",
                "yellow",
            )
    return kept


def _source(config: Config) -> Run | None:
    return Run(locate_run(config.training.start_from)) if config.training.start_from else None
