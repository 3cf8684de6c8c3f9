"""The kit for plugin authors: every built-in passes, and each kind of fault is caught."""

from dataclasses import replace

import pytest
import torch
from torch import nn

from nl2sql_kit import AggregationHead, Condition, Encoding, Operator, Prediction, registry
from nl2sql_kit.decoders import GreedyDecoder
from nl2sql_kit.testing import check_decoder, check_encoder, check_head
from nl2sql_kit.testing.common import StandInEncoder


@pytest.mark.parametrize(
    ("slot", "name"), [(slot, name) for slot, heads in registry.heads.items() for name in heads.names()]
)
def test_built_in_heads(slot, name):
    check_head(registry.heads[slot].get(name))


def test_heads_without_column_attention():
    check_head(registry.select_column.get("sqlova"), column_attention=False, hidden_size=16)


@pytest.mark.parametrize("name", ["transformer", "content", "categories"])
def test_built_in_encoders(name, tiny_bert):
    check_encoder(registry.encoder.get(name), model=str(tiny_bert))


@pytest.mark.parametrize("name", ["greedy", "execution_guided", "joint", "consensus"])
def test_built_in_decoders(name):
    check_decoder(registry.decoder.get(name))


def head(prepare=lambda self, encoding: self.layer(encoding.summary), score=lambda self, state, given: state, **extras):
    def build(self, *, input_size: int):
        AggregationHead.__init__(self)
        self.layer = nn.Linear(input_size, 6)
        for name, make in extras.items():
            setattr(self, name, make())

    return type("Faulty", (AggregationHead,), {"__init__": build, "prepare": prepare, "score": score})


@pytest.mark.parametrize(
    ("part", "message"),
    [
        (head(lambda self, encoding: self.layer(encoding.columns)), r"Return a tensor of \[batch, aggregates\]"),
        (head(lambda self, encoding: self.layer(encoding.question.mean(1))), "reads padding"),
        (head(lambda self, encoding: self.layer(encoding.summary - encoding.summary.mean(0))), "alone than in a batch"),
        (head(lambda self, encoding: nn.functional.dropout(self.layer(encoding.summary))), "random in eval mode"),
        (head(score=lambda self, state, given: state.mul_(2)), "changes its state"),
        (head(spare=lambda: nn.Linear(1, 1)), "no gradient reaches spare.weight"),
        (head(score=lambda self, state, given: state + self.shift, shift=lambda: torch.randn(6)), "saving and loading"),
        (head(score=lambda self, state, given: state.softmax(-1)), "cannot learn"),
        (nn.Linear, "subclass"),
    ],
)
def test_faulty_heads(part, message):
    with pytest.raises(AssertionError, match=message):
        check_head(part)


def with_loss(losses, slot="aggregation"):
    return type("OwnLoss", (registry.heads[slot].get("light"),), {"losses": losses})


def smoothed(share, reduction="none"):
    return lambda self, scores, encoding, labels: nn.functional.cross_entropy(
        self.log_probabilities(scores, encoding), labels[:, 0], label_smoothing=share, reduction=reduction
    )


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_label_smoothing_passes(share):
    check_head(with_loss(smoothed(share)))


@pytest.mark.parametrize(
    ("part", "message"),
    [
        (with_loss(smoothed(0, "mean")), r"losses returned shape \[\]. Return one loss for each example"),
        (with_loss(smoothed(0.1), "select_column"), "Leave out padding"),
    ],
)
def test_faulty_losses(part, message):
    with pytest.raises(AssertionError, match=message):
        check_head(part)


def encoder(mix=lambda vectors: vectors, change=lambda features: features, size=8):
    class Faulty(StandInEncoder):
        output_size = size

        def __init__(self):
            super().__init__()
            self.words = nn.Embedding(4096, 8)

        def featurize(self, question, table):
            return change(super().featurize(question, table))

        def forward(self, batch):
            return Encoding(mix(self.words(batch.token_ids)), batch)

    return Faulty


@pytest.mark.parametrize(
    ("part", "message"),
    [
        (encoder(size=9), "Check output_size"),
        (encoder(lambda vectors: vectors + vectors.mean(1, keepdim=True)), "reads padding"),
        (encoder(lambda vectors: vectors * len(vectors)), "alone than in a batch"),
        (encoder(lambda vectors: vectors.detach()), "no gradient reaches words.weight"),
        (encoder(lambda vectors: vectors * 0), "cannot learn"),
        (
            encoder(
                change=lambda features: replace(features, offsets=[(start, end - 1) for start, end in features.offsets])
            ),
            "offsets",
        ),
        (encoder(change=lambda features: replace(features, header_spans=features.header_spans[1:])), "header span"),
    ],
)
def test_faulty_encoders(part, message):
    with pytest.raises(AssertionError, match=message):
        check_encoder(part)


def decoder(change):
    class Faulty(GreedyDecoder):
        def decode(self, scorer, engines):
            return [Prediction.of(change(each.candidates[0], scorer)) for each in super().decode(scorer, engines)]

    return Faulty


def with_query(**changes):
    return decoder(lambda chosen, scorer: replace(chosen, query=replace(chosen.query, **changes)))


@pytest.mark.parametrize(
    ("part", "message"),
    [
        (with_query(select_column=3), "padding column"),
        (with_query(conditions=(Condition(0, Operator.PLACEHOLDER, "x"),)), "operator"),
        (with_query(conditions=(Condition(0, Operator.EQUAL, "x"),)), "cut each value"),
        (with_query(select_column=0), "returns another"),
        (decoder(lambda chosen, scorer: replace(chosen, probability=-1.0)), "not a probability"),
        (
            decoder(lambda chosen, scorer: replace(chosen, probability=1 / len(scorer.questions))),
            "alone than in a batch",
        ),
    ],
)
def test_faulty_decoders(part, message):
    with pytest.raises(AssertionError, match=message):
        check_decoder(part)
