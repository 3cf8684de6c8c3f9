"""`check_encoder`."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch

from nl2sql_kit.config.components import Component
from nl2sql_kit.config.schema import Config
from nl2sql_kit.data.example import Example
from nl2sql_kit.encoders import Encoder, Encoding
from nl2sql_kit.model.network import Model
from nl2sql_kit.testing import common
from nl2sql_kit.testing.common import EXAMPLES, batch_of, close, corner, require
from nl2sql_kit.text.spans import word_spans

_VIEWS = ("question", "columns", "summary", "header_tokens")


@torch.random.fork_rng()
def check_encoder(part: type[Encoder], **options: Any) -> None:
    """Check features, shapes, masking, batching, saving, gradients and learning. `options` go to the constructor."""
    arguments = common.checked_options(part, Encoder, options)
    torch.manual_seed(0)
    encoder = part(**arguments).eval()
    require(hasattr(encoder, "output_size"), part, "set self.output_size to the size of its vectors.")
    for example in EXAMPLES:
        _check_features(encoder, example)
    batch, labels = batch_of(encoder, EXAMPLES)
    with torch.no_grad(), TemporaryDirectory() as folder:
        expected = _check_encoding(encoder)
        encoder.save(Path(folder))
        twin = part.restore(Path(folder), **arguments).eval()
        common.copy_weights(encoder, twin)
        restored = twin(batch_of(twin, EXAMPLES)[0])
        same = all(close(getattr(expected, view), getattr(restored, view)) for view in _VIEWS)
        require(
            same,
            part,
            "it encodes differently after saving and loading. "
            "Keep every tensor in a parameter or a buffer, and write any vocabulary in save().",
        )

    model = Model(Config(data=Component(name="sample")), encoder, 4).train()
    encoding = encoder(batch)
    common.check_gradients(encoder, torch.stack([getattr(encoding, view).square().mean() for view in _VIEWS]).sum())
    pretrained = set(encoder.pretrained_parameters())
    fresh = [weight for weight in model.parameters() if weight not in pretrained]
    common.check_learning(part, [(pretrained, 1e-4), (fresh, 3e-3)], lambda: model(batch, labels))


def _check_features(encoder: Encoder, example: Example) -> None:
    part, question = type(encoder), example.question
    features = encoder.featurize(question, example.table)
    count, length = len(features.offsets), len(features.token_ids)
    require(len(features.word_ids) == count > 0, part, "give one offset and one word id for each question token.")
    require(features.question_start + count <= length, part, "the question's tokens must lie within token_ids.")
    starts, ends = ({offsets[side] for offsets in features.offsets} for side in (0, 1))
    whole_words = all(
        start in starts and end in ends for start, end in word_spans(question) if question[start].isalnum()
    )
    require(
        whole_words,
        part,
        "its offsets do not meet the question's words. "
        "Count characters of the original question, ends excluded, and split off punctuation.",
    )
    spans = features.header_spans
    has_headers = len(spans) == len(example.table.header) and all(0 <= first < end <= length for first, end in spans)
    require(has_headers, part, "give every column a header span of at least one token, even if its name is empty.")


def _check_encoding(encoder: Encoder) -> Encoding:
    part, (batch, _) = type(encoder), batch_of(encoder, EXAMPLES)
    expected = encoder(batch)
    require(isinstance(expected, Encoding), part, "forward must return an Encoding, as in Encoding(vectors, batch).")
    masks = (batch.question_mask, batch.column_mask, batch.token_mask[:, 0], expected.header_mask)
    for view, mask in zip(_VIEWS, masks, strict=True):
        found, wanted = list(getattr(expected, view).shape), [*mask.shape, encoder.output_size]
        require(found == wanted, part, f"its {view} has shape {found}, not {wanted}. Check output_size.")
        require(
            getattr(expected, view).isfinite().all(), part, f"its {view} is not finite. Padding too must hold numbers."
        )
    disturbed = encoder(replace(batch, token_ids=batch.token_ids.where(batch.token_mask, batch.token_ids.max())))
    for index, example in enumerate(EXAMPLES):
        own = encoder(batch_of(encoder, [example])[0])
        for view in _VIEWS[:3]:
            alone = getattr(own, view)[0]
            batched, noisy = (corner(getattr(each, view)[index], alone) for each in (expected, disturbed))
            require(close(batched, noisy), part, "it reads padding, or is random in eval mode. Apply batch.token_mask.")
            require(
                close(batched, alone),
                part,
                "an example encodes differently alone than in a batch. Do not mix examples, or let padding count.",
            )
    return expected
