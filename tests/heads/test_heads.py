import math

import pytest
import torch

from nl2sql_kit import Choices, registry
from nl2sql_kit.config.components import Component
from nl2sql_kit.config.schema import Config, Training
from nl2sql_kit.heads.lstm import BiLSTM, Packing
from nl2sql_kit.model.network import Model
from nl2sql_kit.slots import CORE_SLOTS
from nl2sql_kit.testing.common import EXAMPLES, StandInEncoder, batch_of
from support import example

ENCODER = StandInEncoder()


def model_with(**training):
    torch.manual_seed(0)
    return Model(Config(data=Component(name="sample"), training=Training(**training)), ENCODER, 4)


@pytest.mark.parametrize(("size", "extra"), [(1536, 0), (2048, 409_600)])
def test_parameter_counts_are_sqlovas(size, extra):
    counts = [
        sum(each.numel() for each in heads.get("sqlova")(input_size=size).parameters())
        for heads in map(registry.heads.get, CORE_SLOTS)
    ]
    assert counts == [count + extra for count in (1_422_501, 1_412_806, 1_443_207, 1_422_501, 1_442_804, 1_463_102)]


def test_the_quick_lstm_equals_pytorchs_in_values_and_gradients():
    torch.manual_seed(0)
    lstm, lengths = BiLSTM(7, 10, 2, 0.0), torch.tensor([3, 1, 6])
    tokens, *state = (torch.randn(shape, requires_grad=True) for shape in ((10, 7), (4, 3, 5), (4, 3, 5)))
    singly = [lstm.lstm(each, (state[0][:, at], state[1][:, at]))[0] for at, each in enumerate(tokens.split([3, 1, 6]))]
    outputs = [
        torch.cat(singly),
        *(run(tokens, Packing(lengths), tuple(state)) for run in (lstm.stepwise, lstm.native)),
    ]
    expected, *results = (
        [each, *torch.autograd.grad(each.square().sum(), [tokens, *state, *lstm.parameters()])] for each in outputs
    )
    torch.testing.assert_close(results, [expected, expected], atol=1e-5, rtol=1e-4)


def test_the_value_head_follows_the_papers_formula():
    torch.manual_seed(0)
    head, encoding = (
        registry.where_value.get("sqlova")(input_size=32).eval(),
        ENCODER(batch_of(ENCODER, EXAMPLES[:1])[0]),
    )
    recurrence, column, operator = head.attend.recurrence, 4, 2
    question = recurrence.question_lstm.lstm(encoding.question[0])[0]  # [tokens, 100]
    header = recurrence.header_lstm.lstm(encoding.header_tokens[0, column][encoding.header_mask[0, column]])[0][-1]
    context = (head.attend.key(question) @ header).softmax(0) @ question
    condition = torch.cat([head.pair.context(context), head.pair.header(header), head.operator(torch.eye(4)[operator])])
    expected = head.output(head.hidden(torch.cat([condition.expand(len(question), -1), question], -1)).tanh())
    given = Choices({"where_column": torch.tensor([[column]]), "where_operator": torch.tensor([[operator]])})
    torch.testing.assert_close(head.score(head.prepare(encoding), given)[0, 0], expected, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("enabled", [True, False])
def test_column_attention_can_be_switched_off(enabled):
    head = registry.select_column.get("sqlova")(input_size=32, column_attention=enabled)
    weights = head.attention(head.prepare(ENCODER(batch_of(ENCODER, EXAMPLES[:1])[0])))[0]
    assert torch.equal(weights[0], weights[1]) != enabled


def test_both_loss_scalings_on_even_scores():
    """With every weight zero, each loss is the logarithm of its number of choices."""
    examples = [EXAMPLES[0], EXAMPLES[1]]  # five columns, two conditions and 11 tokens; one column and no condition
    per_example = math.log(5) + 2 * math.log(6) + 2 * math.log(5)
    per_condition = math.log(4) + 2 * math.log(11)
    expected = {
        "per_example": per_example + 6 * math.log(2) + 2 * per_condition,
        "original": per_example / 2 + 6 * math.log(2) / (2 * 5) + per_condition,
    }
    for scaling, loss in expected.items():
        model = model_with(loss_scaling=scaling)
        for weight in model.parameters():
            torch.nn.init.zeros_(weight)
        assert model(*batch_of(ENCODER, examples)).item() == pytest.approx(loss, rel=1e-5)


def test_an_unaligned_value_costs_only_its_span_loss():
    model, (batch, labels) = (
        model_with(),
        batch_of(ENCODER, [example("Who plays for them?", 0, 0, [[1, 0, "Red Foxes"]])]),
    )
    model(batch, labels).backward()
    moved = {slot: any(weight.grad.any() for weight in head.parameters()) for slot, head in model.heads.items()}
    assert moved == dict.fromkeys(model.heads, True) | {"where_value": False}


@pytest.mark.parametrize(("feeding", "operators"), [("gold", [[0, 1]]), ("predicted", [[2, 2]])])
def test_what_each_head_is_given(feeding, operators, monkeypatch):
    model, seen = model_with(operator_feeding=feeding), {}
    model.heads["where_operator"].output.bias.data[2] = 100
    for slot, head in model.heads.items():
        monkeypatch.setattr(
            head, "score", lambda state, given, slot=slot, score=head.score: score(state, seen.setdefault(slot, given))
        )
    model(*batch_of(ENCODER, EXAMPLES[:1]))
    assert seen["where_value"].where_operators.tolist() == operators
    assert seen["where_operator"].where_operators.numel() == seen["select_column"].select_column.numel() == 0
