"""`check_head`."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from nl2sql_kit import registry
from nl2sql_kit.data.example import Example
from nl2sql_kit.encoders import Encoding
from nl2sql_kit.errors import UserError
from nl2sql_kit.heads import Choices, Head, Labels
from nl2sql_kit.heads.base import checked_losses, checked_scores
from nl2sql_kit.slots import CORE_SLOTS, SLOTS
from nl2sql_kit.testing import common
from nl2sql_kit.testing.common import EXAMPLES, StandInEncoder, close, corner, require

_HUGE_LOSS = 1e6
_FLOOR_STEPS = 60


@torch.random.fork_rng()
def check_head(part: type[Head], **options: Any) -> None:
    """Check shapes, masking, batching, gradients, saving and learning. `options` go to the constructor."""
    fitting = [slot for slot, heads in registry.heads.items() if issubclass(part, heads.base)]
    slot = fitting[-1] if fitting else ""
    require(slot, part, "make it a subclass of its slot's base class, such as nl2sql_kit.AggregationHead.")
    arguments = common.checked_options(part, Head, options)
    if "input_size" in inspect.signature(part).parameters:
        arguments["input_size"] = StandInEncoder.output_size
    torch.manual_seed(0)
    head = part(**arguments).eval()
    encoding, gold, given = _inputs(slot, EXAMPLES)
    labels = gold[slot]
    if slot not in CORE_SLOTS:  # the examples say too little of such a slot, so it is taught arbitrary choices
        labels = torch.arange(len(EXAMPLES))[:, None] % 2

    def own_loss(scores: Tensor) -> Tensor:
        with _as_failure():
            return checked_losses(head, "losses", head.losses(scores, encoding, labels), encoding).sum()

    def whole_loss() -> Tensor:
        state = head.prepare(encoding)
        total = own_loss(_scores(head, encoding, given, state))
        for losses in head.auxiliary_losses(state, encoding, {**gold, slot: labels}).values():
            with _as_failure():
                total = total + checked_losses(head, "auxiliary_losses", losses, encoding).sum()
        return total

    with torch.no_grad():
        _check_scoring(head, slot)
        twin = part(**arguments).eval()
        common.copy_weights(head, twin)
        same = close(_scores(head, encoding, given), _scores(twin, encoding, given))
        require(
            same,
            part,
            "it scores differently after saving and loading. "
            "Keep every tensor in a parameter or a buffer, and layers in an nn.ModuleList.",
        )
    head.train()
    require(
        whole_loss().abs() < _HUGE_LOSS,
        part,
        "its loss is huge or not a number. Leave out padding, which has an impossible score, and labels below zero.",
    )
    common.check_gradients(head, whole_loss())
    floor = _lowest_loss(own_loss, _scores(head, encoding, given))
    common.check_learning(part, [(head.parameters(), 0.02)], lambda: own_loss(_scores(head, encoding, given)), floor)


def _lowest_loss(loss_of: Callable[[Tensor], Tensor], scores: Tensor) -> float:
    """What the loss comes to when the scores are free. With label smoothing, for one, that is well above zero."""
    free = torch.zeros_like(scores, requires_grad=True)
    optimizer, losses = torch.optim.Adam([free], lr=0.3), []
    for _ in range(_FLOOR_STEPS):
        loss = loss_of(free)
        (free.grad,) = torch.autograd.grad(loss, free)
        optimizer.step()
        losses.append(loss.item())
    return min(losses)


def _inputs(slot: str, examples: Sequence[Example]) -> tuple[Encoding, Labels, Choices]:
    slots = list(dict.fromkeys([*CORE_SLOTS, *SLOTS[slot].given, slot]))
    batch, labels = common.batch_of(StandInEncoder(), examples, slots)
    return StandInEncoder()(batch), labels, Choices.given_to(slot, labels)


@contextmanager
def _as_failure() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise AssertionError(str(error)) from None


def _scores(head: Head, encoding: Encoding, given: Choices, state: Any = None) -> Tensor:
    with _as_failure():
        return checked_scores(head, head.prepare(encoding) if state is None else state, encoding, given).clone()


def _check_scoring(head: Head, slot: str) -> None:
    part, (encoding, _, given) = type(head), _inputs(slot, EXAMPLES)
    expected = _scores(head, encoding, given)
    require(
        not expected.isnan().any(),
        part,
        "its scores hold NaN. "
        "Padded columns have no tokens: do not divide by their length or take a softmax over none.",
    )
    require(
        close(expected, _scores(head, encoding, given)),
        part,
        "it is random in eval mode. Use nn.Dropout, or pass self.training to dropout.",
    )

    # Decoders ask about many more conditions than a query has, and then ask again.
    state = head.prepare(encoding)
    many = torch.zeros(len(EXAMPLES), 9, dtype=torch.long)
    _scores(head, encoding, Choices.given_to(slot, defaultdict(lambda: many)), state)
    require(
        close(expected, _scores(head, encoding, given, state)),
        part,
        "score changes its state. Avoid in-place operations such as += on it.",
    )

    noisy, _, _ = _inputs(slot, EXAMPLES)
    for name, mask in (
        ("question", noisy.question_mask),
        ("columns", noisy.column_mask),
        ("header_tokens", noisy.header_mask),
    ):
        vectors = getattr(noisy, name)
        setattr(noisy, name, vectors + 10 * torch.randn_like(vectors) * ~mask[..., None])
    disturbed = _scores(head, noisy, given)
    for index, example in enumerate(EXAMPLES):
        own_encoding, _, own_given = _inputs(slot, [example])
        alone = _scores(head, own_encoding, own_given)[0]
        batched = corner(expected[index], alone)
        require(
            close(batched, corner(disturbed[index], alone)),
            part,
            "it reads padding. Apply question_mask, column_mask or header_mask before pooling.",
        )
        require(
            close(batched, alone),
            part,
            "an example scores differently alone than in a batch. "
            "Do not mix examples, or use a padded size in a formula.",
        )
