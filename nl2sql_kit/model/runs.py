"""A run folder: everything needed to predict, offline and wherever it is moved, with no pickle."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import torch

from nl2sql_kit import registry
from nl2sql_kit.config.components import Component, validated
from nl2sql_kit.config.loading import model_parts
from nl2sql_kit.config.schema import CONFIG_FORMAT, Config
from nl2sql_kit.data.example import Example
from nl2sql_kit.decoders import Decoder
from nl2sql_kit.encoders import Encoder
from nl2sql_kit.encoders.stored_bert import stored_bert_is_enough
from nl2sql_kit.errors import UserError
from nl2sql_kit.model.network import Model
from nl2sql_kit.model.predictor import Predictor
from nl2sql_kit.model.tensors import load_tensors
from nl2sql_kit.sql.query import Aggregate, Operator
from nl2sql_kit.system.files import check_format, read_json, sha256_of
from nl2sql_kit.system.hardware import best_device, has_bf16
from nl2sql_kit.system.sources import source_hashes
from nl2sql_kit.system.terminal import say

RUN_FORMAT = 1
PACKED_RUN_FORMAT = 2  # a large matrix is whole numbers, with a scale for each row under its name and this ending:
SCALES = ":scales"

InferencePrecision = Literal["auto", "fp32", "bf16", "int8"]


def vocabulary(operator_count: int) -> dict[str, list[str]]:
    operators = [operator.symbol for operator in Operator][:operator_count]
    return {"aggregates": [aggregate.name for aggregate in Aggregate], "operators": operators}


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.about_path = folder / "run.json"
        self.config_path = folder / "config.json"
        self.weights_path = folder / "model.safetensors"
        self.encoder_folder = folder / "encoder"
        self.decoder_path = folder / "decoder.json"
        self.metrics_path = folder / "metrics.jsonl"
        self.predictions_path = folder / "dev_predictions.jsonl"
        self.checkpoint_path = folder / "checkpoint.safetensors"
        self.card_path = folder / "README.md"

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    @property
    def about(self) -> dict[str, Any]:
        if not self.about_path.is_file():
            raise UserError(f"{self.folder} is not a run folder: it has no run.json. `nl2sql-kit train` makes one.")
        about = read_json(self.about_path)
        check_format(about.get("format"), PACKED_RUN_FORMAT, self.about_path)
        return about

    @cached_property
    def config(self) -> Config:
        """The stored config. Its plugins are not loaded: a run folder may come from anyone."""
        _ = self.about
        values = read_json(self.config_path)
        check_format(values.get("format"), CONFIG_FORMAT, self.config_path)
        config: Config = validated(Config, values, f"{self.config_path}, ")
        return config

    @property
    def operator_count(self) -> int:
        stored = self.about.get("vocabulary", {})
        if stored != vocabulary(len(stored.get("operators", ()))):
            raise UserError(f"{self.about_path}: this release does not know the run's vocabulary. Upgrade nl2sql-kit.")
        return len(stored["operators"])

    def checksums(self, *, with_weights: bool = True) -> dict[str, str]:
        """For run.json. A damaged tokenizer or damaged weights would otherwise load, and give wrong answers."""
        files = sorted(filter(Path.is_file, self.encoder_folder.rglob("*")))
        if with_weights:
            files.append(self.weights_path)
        return {path.relative_to(self.folder).as_posix(): sha256_of(path) for path in files}

    def verify(self) -> None:
        for name, expected in self.about.get("checksums", {}).items():  # release 0.1.0 stored none
            path = self.folder / name
            if not path.is_file():
                raise UserError(f"{path} is missing. Copy the run folder again.")
            if sha256_of(path) != expected:
                raise UserError(
                    f"{path} is damaged: it does not have the checksum that run.json records. Copy the run folder "
                    'again or, if you changed the file on purpose, remove "checksums" from run.json.'
                )

    def weights(self) -> dict[str, torch.Tensor]:
        self.verify()
        if not self.weights_path.exists():
            raise UserError(f"{self.folder} has no weights yet. Finish it with --resume, or use `nl2sql-kit snapshot`.")
        stored = load_tensors(self.weights_path)
        return {
            name: tensor * stored[name + SCALES] if name + SCALES in stored else tensor
            for name, tensor in stored.items()
            if not name.endswith(SCALES)
        }

    def restore_encoder(self, choice: Component) -> Encoder:
        """With the run's tokenizer, and without its weights."""
        options = self._checked(choice, registry.encoder, "encoder").arguments(registry.encoder)
        encoder: Encoder = registry.encoder.get(choice.name).restore(self.encoder_folder, **options)
        return encoder

    def load_model(self) -> Model:
        """The best epoch's model."""
        config, weights = self.config, self.weights()
        for slot, head in config.slots.items():
            self._checked(head, registry.heads_of(slot, f"{self.config_path}, heads.{slot}"), f"heads.{slot}")
        with torch.random.fork_rng(devices=[]):  # layers draw first weights from the caller's generator
            model = Model(config, self.restore_encoder(config.encoder), self.operator_count)
        self.fill(model, weights)
        for name, found in source_hashes(model_parts(config), with_toolkit=False).items():
            if self.about.get("plugins", {}).get(name, found) != found:
                say(f'warning: the plugin "{name}" has changed since {self.folder} was trained.', "yellow")
        return model

    def fill(self, module: torch.nn.Module, weights: dict[str, torch.Tensor]) -> None:
        try:
            module.load_state_dict(weights)
        except RuntimeError as error:
            cause = str(error).split("\n")[1].strip()[:300]
            raise UserError(f"{self.weights_path} does not fit the config: {cause}") from error

    def load_decoder(self, choice: Component | None = None) -> Decoder:
        """The run's decoder, or another. What was fitted in training is used if it belongs to that decoder."""
        if choice is None or (choice.name == self.config.decoder.name and not choice.options):
            choice = self._checked(self.config.decoder, registry.decoder, "decoder")
        decoder: Decoder = choice.resolved(registry.decoder, "decoder").build(registry.decoder)
        if choice.name == self.config.decoder.name and (stored := read_json(self.decoder_path)):
            decoder.load(stored)
        return decoder

    def predictor(
        self, *, decoder: Component | None = None, plugins: Iterable[Path] = (), precision: InferencePrecision = "auto"
    ) -> Predictor:
        for plugin in plugins:
            registry.load_plugin(plugin)
        device = best_device()
        if precision == "int8" and device.type != "cpu":
            raise UserError("int8 is for CPUs, and this machine predicts on its GPU. Leave the precision at auto.")
        is_int8 = precision in ("auto", "int8") and device.type == "cpu"
        with stored_bert_is_enough(is_int8 and registry.encoder.is_built_in(self.config.encoder.name)):
            model = self.load_model().to(device)
        if is_int8:
            model.encoder.quantize()
        model.encoder.bf16 = precision == "bf16" or (precision != "fp32" and has_bf16(device))
        return Predictor(model, self.load_decoder(decoder))

    def read_dev(self, folder: Path | None = None) -> list[Example]:
        """The dev split of the run's own data, or of a folder in WikiSQL's layout."""
        reader = Component.model_validate({"name": "wikisql", "path": str(folder)}) if folder else self.config.data
        examples: list[Example] = self._checked(reader, registry.reader, "data").build(registry.reader).read("dev")
        if not examples:
            raise UserError(f"{folder or 'the data of ' + str(self.folder)} has no dev split. Name one with --data.")
        return examples

    def _checked(self, component: Component, parts: registry.Registry, key: str) -> Component:
        if self.config.plugins and component.name not in parts.names():
            files = ", ".join(Path(plugin).name for plugin in self.config.plugins)
            raise UserError(
                f'{self.folder} needs the {parts.noun} "{component.name}", and was trained with the plugins {files}.\n'
                "  A plugin is code, so it is never loaded unasked. If you trust it, pass --plugin FILE."
            )
        return component.resolved(parts, f"{self.config_path}, {key}")
