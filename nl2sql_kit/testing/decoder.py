"""`check_decoder`."""

import json
from collections.abc import Sequence
from typing import Any

import torch

from nl2sql_kit.config.components import Component
from nl2sql_kit.config.schema import Config
from nl2sql_kit.decoders import Decoder, Prediction
from nl2sql_kit.evaluation.verdicts import judge_all
from nl2sql_kit.model.network import Model
from nl2sql_kit.model.predictor import Predictor
from nl2sql_kit.sql.query import WIKISQL_OPERATORS
from nl2sql_kit.testing import common
from nl2sql_kit.testing.common import EXAMPLES, StandInEncoder, require

_TRAINING_STEPS = 80


@torch.random.fork_rng()
def check_decoder(part: type[Decoder], **options: Any) -> None:
    """Check that its queries are valid, independent of the batch, right when the heads are, and survive a reload."""
    arguments = common.checked_options(part, Decoder, options)
    for seed in range(4):  # untrained heads favour padding, placeholders and backward spans as much as anything
        torch.manual_seed(seed)
        model = Model(Config(data=Component(name="sample")), StandInEncoder(), 4)
        predictor = Predictor(model, part(**arguments))
        together = _checked_predictions(predictor)
        alone = [predictor.predict([example])[0] for example in EXAMPLES]
        require(
            _agree(together, alone),
            part,
            "a question decodes differently alone than in a batch. "
            "Use only its own row of each tensor, and its own table's width.",
        )

    optimizer, inputs = torch.optim.Adam(model.parameters(), 0.02), common.batch_of(model.encoder, EXAMPLES)
    for _ in range(_TRAINING_STEPS):
        optimizer.zero_grad()
        model(*inputs).backward()
        optimizer.step()
    fitted = predictor.fit_decoder(EXAMPLES)
    predictions = _checked_predictions(predictor)
    for example, verdict in zip(EXAMPLES, judge_all(EXAMPLES, [each.query for each in predictions]), strict=True):
        require(
            verdict.lf,
            part,
            f'the heads know the query for "{example.question}", but it returns another. '
            "Scores are log-probabilities: prefer the highest.",
        )
    twin = part(**arguments)
    if fitted:
        twin.load(json.loads(json.dumps(fitted)))
    require(
        _agree(predictions, Predictor(model, twin).predict(EXAMPLES)),
        part,
        "it decodes differently after a reload. Return all that fit learns, and restore it in load.",
    )


def _checked_predictions(predictor: Predictor) -> list[Prediction]:
    part, found = type(predictor.decoder), dict[int, Prediction]()
    for positions, scorer in predictor.scorers(EXAMPLES):
        predictions = predictor.decode(scorer)
        require(
            all(isinstance(each, Prediction) for each in predictions),
            part,
            "return Predictions, as in Prediction.of(Candidate(query, probability, spans)).",
        )
        found |= dict(zip(positions, predictions, strict=True))
    for position, example in enumerate(EXAMPLES):
        chosen, query = found[position].candidates[0], found[position].query
        require(
            max(query.columns, default=0) < len(example.table.header),
            part,
            "it chose a padding column. Stay within the table's own width.",
        )
        require(
            all(each.operator in WIKISQL_OPERATORS for each in query.conditions),
            part,
            "it chose an operator that is not allowed. Keep to scorer.operators.",
        )
        values = [each.value for each in query.conditions]
        require(
            all(values) and values == [span.cut(example.question) for span in chosen.spans],
            part,
            "cut each value from the question with scorer.span, and list the spans in the Candidate.",
        )
        require(
            0 <= found[position].confidence <= 1,
            part,
            "its confidence is not a probability. Exponentiate the log-probability.",
        )
    return [found[position] for position in range(len(EXAMPLES))]


def _agree(first: Sequence[Prediction], second: Sequence[Prediction]) -> bool:
    return all(
        a.query == b.query and abs(a.confidence - b.confidence) < 1e-3 for a, b in zip(first, second, strict=True)
    )
