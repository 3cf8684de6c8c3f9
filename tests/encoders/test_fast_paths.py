"""A fast path never bypasses a module that a user changed."""

import peft
import pytest
import torch
from torch import nn

from nl2sql_kit import Choices, registry
from nl2sql_kit.encoders import TransformerEncoder
from nl2sql_kit.encoders.bert_layers import is_plain_bert
from nl2sql_kit.heads import lstm
from nl2sql_kit.slots import CORE_SLOTS
from nl2sql_kit.testing.common import EXAMPLES, StandInEncoder, batch_of


def adapt(bert):
    peft.inject_adapter_in_model(peft.LoraConfig(target_modules=["value"], init_lora_weights=False), bert)


def hook(bert):
    bert.encoder.layer[0].attention.self.value.register_forward_hook(lambda module, inputs, output: 5 * output)


def patch(bert):
    bert.encoder.layer[1].attention.self.value.forward = lambda hidden: 5 * hidden


def rewrite(bert):
    with torch.no_grad():
        bert.encoder.layer[1].attention.self.value.weight.mul_(50)


@pytest.mark.parametrize("int8", [False, True])
@pytest.mark.parametrize("change", [adapt, hook, patch, rewrite])
def test_a_changed_bert_gives_what_the_library_computes(tiny_bert, change, int8):
    encoder = TransformerEncoder(model=str(tiny_bert), layers=1).eval()
    batch, _ = batch_of(encoder, EXAMPLES)
    assert is_plain_bert(encoder.transformer)
    if int8:
        encoder.quantize()
    before = encoder(batch).tokens[batch.token_mask]
    change(encoder.transformer)
    after = encoder.eval()(batch).tokens[batch.token_mask]
    expected = encoder.transformer(batch.token_ids, batch.token_mask, token_type_ids=batch.tags[:, 0])[0]
    torch.testing.assert_close(after, expected[batch.token_mask], atol=1e-4, rtol=1e-4)
    assert not torch.allclose(before, after, atol=1e-4)


def test_hooks_on_sqlovas_layers_are_called_and_change_nothing():
    head, called = registry.where_value.get("sqlova")(input_size=32).eval(), []
    batch, labels = batch_of(StandInEncoder(), EXAMPLES)
    encoding, given = StandInEncoder()(batch), Choices.given_to("where_value", labels)
    expected = head.score(head.prepare(encoding), given)
    for layer in (head.attend.recurrence.question_lstm.lstm, head.hidden):
        layer.register_forward_hook(lambda module, *_: called.append(type(module)))
    torch.testing.assert_close(head.score(head.prepare(encoding), given), expected, atol=1e-5, rtol=1e-4)
    assert called == [nn.LSTM, nn.Linear]


def test_sqlovas_twelve_lstms_share_two_packings(monkeypatch):
    built, pack = [], lstm.pack_padded_sequence
    monkeypatch.setattr(lstm, "pack_padded_sequence", lambda *given, **named: built.append(1) or pack(*given, **named))
    encoding = StandInEncoder()(batch_of(StandInEncoder(), EXAMPLES)[0])
    for slot in CORE_SLOTS:
        registry.heads[slot].get("sqlova")(input_size=32).prepare(encoding)
    assert len(built) == 2
