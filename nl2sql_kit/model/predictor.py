"""From questions to predictions: features, batches, the model and a decoder."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch

from nl2sql_kit.data.example import Example
from nl2sql_kit.decoders import Decoder, Prediction, Scorer
from nl2sql_kit.decoders.completion import with_optional_slots
from nl2sql_kit.encoders import Batch, Encoding
from nl2sql_kit.errors import UserError
from nl2sql_kit.model.labels import in_view
from nl2sql_kit.model.network import Model
from nl2sql_kit.model.wide_tables import fitted
from nl2sql_kit.sql.engine import Engine, ViewEngine, engine_for
from nl2sql_kit.sql.query import Query
from nl2sql_kit.system.hardware import overlapped
from nl2sql_kit.system.memory import collection_paused
from nl2sql_kit.tables.table import Table
from nl2sql_kit.tables.views import TableView

BATCH_SIZE = 32
THREADS_ABOVE = 512  # questions; for fewer, a second thread costs more than it saves
_CHUNK = 512  # questions that are sorted by length together


class _Inputs(NamedTuple):
    positions: list[int]
    tables: Sequence[Table]
    batch: Batch


class Predictor:
    def __init__(self, model: Model, decoder: Decoder) -> None:
        self.model, self.decoder = model, decoder

    @collection_paused()
    def predict(
        self, examples: Sequence[Example], *, for_people: bool = False, advance: Callable[[int], object] | None = None
    ) -> list[Prediction]:
        """One prediction per example, in order. Gold queries play no part."""
        predictions: dict[int, Prediction] = {}
        for positions, scorer in self.scorers(examples, for_people=for_people):
            for position, prediction in zip(positions, self.decode(scorer), strict=True):
                predictions[position] = prediction
            if advance:
                advance(len(positions))
        return [predictions[position] for position in range(len(examples))]

    def check_lengths(self, examples: Sequence[Example]) -> None:
        """Report a question that is too long now, rather than after all those before it."""
        for example in examples:
            if len(example.question) > self.model.encoder.max_tokens // 2:
                fitted(self.model.encoder, example, self.model.heads)

    @torch.no_grad()
    def decode(self, scorer: Scorer) -> list[Prediction]:
        """Predictions whose columns are numbered as in the whole tables."""
        engines = _engines(scorer)
        predictions = self.decoder.decode(scorer, engines)
        if len(predictions) != len(scorer.questions):
            raise UserError(f"{type(self.decoder).__name__}.decode must return one Prediction for each question.")
        if scorer.optional_slots and not self.decoder.fills_optional_slots:
            predictions = [
                with_optional_slots(scorer, index, prediction, engines[index])
                for index, prediction in enumerate(predictions)
            ]
        return [
            prediction.renumbered(table.chosen) if isinstance(table, TableView) else prediction
            for prediction, table in zip(predictions, scorer.tables, strict=True)
        ]

    def fit_decoder(self, held_out: Sequence[Example]) -> dict[str, Any]:
        def batches() -> Iterator[tuple[Scorer, list[Engine], list[Query]]]:
            for positions, scorer in self.scorers(held_out, keep_gold_columns=True):
                golds = [held_out[position].gold for position in positions]
                yield scorer, _engines(scorer), list(map(in_view, golds, scorer.tables))

        with torch.no_grad():
            return self.decoder.fit(batches()) if held_out else {}

    @torch.no_grad()
    def scorers(
        self, examples: Sequence[Example], *, for_people: bool = False, keep_gold_columns: bool = False
    ) -> Iterator[tuple[list[int], Scorer]]:
        """Batches of similar length, each with its examples' positions."""
        if self.model.training:  # switching visits every module, which one question would notice
            self.model.eval()

        @torch.no_grad()
        def encode(inputs: _Inputs) -> tuple[_Inputs, Encoding]:
            return inputs, self.model.encoder(inputs.batch)

        is_worth_it = self.model.device.type == "cpu" and len(examples) > THREADS_ABOVE
        for inputs, encoding in (overlapped if is_worth_it else map)(
            encode, self._batches(examples, keep_gold_columns)
        ):
            questions = [examples[position].question for position in inputs.positions]
            yield inputs.positions, Scorer(self.model.heads, encoding, questions, inputs.tables, for_people)

    def _batches(self, examples: Sequence[Example], keep_gold_columns: bool) -> Iterator[_Inputs]:
        # In chunks, so that a table's index is still cached when its questions are decoded.
        for start in range(0, len(examples), _CHUNK):
            inputs = {
                position: fitted(
                    self.model.encoder, example, self.model.heads, example.gold.columns if keep_gold_columns else ()
                )
                for position, example in enumerate(examples[start : start + _CHUNK], start)
            }
            order = [position for _, position in sorted((len(each[1].token_ids), key) for key, each in inputs.items())]
            for first in range(0, len(order), BATCH_SIZE):
                positions = order[first : first + BATCH_SIZE]
                tables, features = zip(*(inputs[position] for position in positions), strict=True)
                yield _Inputs(positions, tables, Batch.of(features, self.model.device))


def _engines(scorer: Scorer) -> list[Engine]:
    return [ViewEngine(table) if isinstance(table, TableView) else engine_for(table) for table in scorer.tables]


def prediction_record(example: Example, prediction: Prediction) -> dict[str, Any]:
    """One line of a prediction file. WikiSQL's official scorer reads it as it is."""
    alternatives = [
        {"query": each.query.to_json(), "probability": each.probability} for each in prediction.candidates[1:]
    ]
    return {
        "query": prediction.query.to_json(),
        "table_id": example.table.id,
        "nlu": example.question,
        "confidence": prediction.confidence,
        "alternatives": alternatives,
    }
