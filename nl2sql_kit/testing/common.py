"""The examples, the stand-in encoder and the checks that heads, encoders and decoders share."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import Tensor, nn

from nl2sql_kit.config.components import options_model, validated
from nl2sql_kit.data.example import Example
from nl2sql_kit.encoders import Batch, Encoder, Encoding, Features
from nl2sql_kit.errors import UserError
from nl2sql_kit.heads import Labels
from nl2sql_kit.heads.choices import padded_labels
from nl2sql_kit.model.labels import labelled_features
from nl2sql_kit.model.tensors import load_tensors, save_tensors
from nl2sql_kit.slots import CORE_SLOTS
from nl2sql_kit.sql.query import Query
from nl2sql_kit.tables.cell_index import find_matches
from nl2sql_kit.tables.table import Table
from nl2sql_kit.text.spans import word_spans

_SQUAD = Table(
    "squad",
    ["Player", "Team", "Points", "", "Goals scored in away matches"],
    ["text", "text", "real", "text", "real"],
    [["Ada Vale", "Red Foxes", 12, "a", 3], ["Bo Lind", "Blue Owls", 7, "b", 0], ["Dee Ōta", "Red Foxes", 20, "c", 5]],
)
_TOWNS = Table("towns", ["Town", "Population"], ["text", "real"], [["Elm", 900], ["Ash Vale", 4000]])
_NAMES = Table("names", ["Name"], ["text"], [["Cy"], ["Eli"]])

# Questions and tables of different sizes, so that every batch has padding.
EXAMPLES = [
    Example(question, table, Query.from_json({"sel": column, "agg": aggregate, "conds": conditions}))
    for question, table, column, aggregate, conditions in (
        (
            "Which Red Foxes player scored over 15 points this season?",
            _SQUAD,
            0,
            0,
            [[1, 0, "Red Foxes"], [2, 1, "15"]],
        ),
        ("Count names", _NAMES, 0, 3, []),
        ("What is the population of Ash Vale?", _TOWNS, 1, 0, [[0, 0, "Ash Vale"]]),
        ("Which team is Dee Ōta on?", _SQUAD, 1, 0, [[0, 0, "Dee Ōta"]]),
        ("Highest points with under 4 away goals", _SQUAD, 2, 1, [[4, 2, "4"]]),
        ("Total population?", _TOWNS, 1, 4, []),
    )
]
_LEARNING_STEPS = 150


class StandInEncoder(Encoder):
    """A fixed random vector for each word, coloured by its sentence. It needs no download."""

    output_size = 32

    def featurize(self, question: str, table: Table) -> Features:
        spans = word_spans(question)
        words, headers = ["", *(span.cut(question) for span in spans)], []
        for name in table.header:
            headers.append((len(words), len(words) + len(name.split() or [""])))
            words += name.split() or [""]
        matches = [
            (match.column, inside[0], inside[-1], int(match.closeness))
            for match in find_matches(question, table)
            for inside in [[token for token, span in enumerate(spans) if span.overlaps(match.span)]]
        ]
        token_ids = [zlib.crc32(f"{word} {question}".encode()) % 4096 for word in words]
        return Features(token_ids, 1, spans, list(range(len(spans))), headers, matches=matches)

    def forward(self, batch: Batch) -> Encoding:
        vectors = torch.randn(4096, self.output_size, generator=torch.Generator().manual_seed(0))
        return Encoding(vectors[batch.token_ids], batch)


def batch_of(encoder: Encoder, examples: Sequence[Example], slots: Sequence[str] = CORE_SLOTS) -> tuple[Batch, Labels]:
    features, choices = zip(*(labelled_features(encoder, slots, example) for example in examples), strict=True)
    return Batch.of(features), padded_labels({slot: [each[slot] for each in choices] for slot in slots})


def require(condition: object, part: type, remedy: str) -> None:
    if not condition:
        raise AssertionError(f"{part.__name__}: {remedy}")


def checked_options(part: type, base: type, options: dict[str, object]) -> dict[str, object]:
    require(issubclass(part, base), part, f"make it a subclass of nl2sql_kit.{base.__name__}.")
    try:
        return dict(validated(options_model(part), options, "option "))
    except UserError as error:
        raise AssertionError(f"{part.__name__}: {error}") from error


def close(first: Tensor, second: Tensor) -> bool:
    return first.shape == second.shape and torch.allclose(first, second, rtol=1e-3, atol=1e-3)


def corner(padded: Tensor, like: Tensor) -> Tensor:
    """The part of a padded tensor that an unpadded one covers."""
    return padded[tuple(map(slice, like.shape))]


def check_gradients(module: nn.Module, loss: Tensor) -> None:
    if loss.requires_grad:
        loss.backward()
    unused = [name for name, weight in module.named_parameters() if weight.requires_grad and weight.grad is None]
    require(
        not unused,
        type(module),
        f"no gradient reaches {', '.join(unused[:5])}. Use these weights without detaching them, or remove them.",
    )


def copy_weights(source: nn.Module, target: nn.Module) -> None:
    with TemporaryDirectory() as folder:
        save_tensors(Path(folder, "weights"), source.state_dict())
        target.load_state_dict(load_tensors(Path(folder, "weights")))


def check_learning(
    part: type, groups: Iterable[tuple[Iterable[Tensor], float]], loss_of: Callable[[], Tensor], floor: float = 0
) -> None:
    """`groups` are weights with their learning rates. `floor` is the loss of a perfect model."""
    settings = [
        {"params": kept, "lr": rate}
        for weights, rate in groups
        if (kept := [each for each in weights if each.requires_grad])
    ]
    require(
        settings, part, "it has no weights to train. Assign its layers to attributes, or keep them in an nn.ModuleList."
    )
    optimizer, losses = torch.optim.Adam(settings), []
    for _ in range(_LEARNING_STEPS):
        optimizer.zero_grad()
        loss = loss_of()
        losses.append(loss.item())
        if losses[-1] - floor < 0.2 * (losses[0] - floor):
            return
        loss.backward()
        optimizer.step()
    require(
        False,
        part,
        f"it cannot learn {len(EXAMPLES)} examples: the loss went from {losses[0]:.2f} to {losses[-1]:.2f}. "
        "Let its output depend on its input, and return raw scores rather than probabilities.",
    )
