"""BERT in ONNX Runtime, and a run that loads without `transformers`."""

import os
import subprocess
import sys

import pytest
import torch

from nl2sql_kit import Table
from nl2sql_kit.encoders import Batch, TransformerEncoder, onnx_layers
from nl2sql_kit.encoders.rounding import rounded
from nl2sql_kit.encoders.stored_bert import StoredBert, stored_bert_is_enough
from nl2sql_kit.testing.common import EXAMPLES, batch_of
from support import MINILM


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


def quantized(**options):
    encoder = TransformerEncoder(**options).eval()
    encoder.quantize()
    return encoder


@pytest.mark.parametrize("is_saturating", [False, True])
def test_int8_stays_close_to_the_librarys_layers(monkeypatch, is_saturating):
    if is_saturating:
        monkeypatch.setattr(onnx_layers, "int8_sums_saturate", lambda: True)
    exact = TransformerEncoder(model=MINILM, layers=2).eval()
    batch, _ = batch_of(exact, EXAMPLES)
    expected, found = (each(batch).tokens[batch.token_mask] for each in (exact, quantized(model=MINILM, layers=2)))
    errors = (found - expected).norm(dim=-1) / expected.norm(dim=-1)  # [tokens]
    assert 0 < errors.mean() < 0.1


def test_an_example_gives_the_same_bits_alone_and_in_a_batch():
    encoder = quantized(model=MINILM)
    features = [encoder.featurize(each.question, each.table) for each in EXAMPLES]
    together = encoder(Batch.of(features)).tokens
    for row, each in enumerate(features):
        length = len(each.token_ids)
        assert torch.equal(encoder(Batch.of([each])).tokens[0, :length], together[row, :length])


def test_a_stored_bert_computes_what_the_librarys_does(tiny_bert, tmp_path):
    original = quantized(model=str(tiny_bert))
    original.save(tmp_path)
    with stored_bert_is_enough(True):
        stored = TransformerEncoder.restore(tmp_path).eval()
    assert isinstance(stored.transformer, StoredBert)
    stored.load_state_dict(original.state_dict())
    stored.quantize()
    table = Table("t", ["Größe", "[SEP]", "", "東京"], ["text"] * 4, [])
    assert stored.featurize("Naïve [CLS] 😀?", table) == original.featurize("Naïve [CLS] 😀?", table)
    batch, _ = batch_of(original, EXAMPLES)
    assert torch.equal(stored(batch).tokens, original(batch).tokens)


def test_a_damaged_or_unwritable_graph_cache_changes_nothing(tiny_bert, tmp_path, monkeypatch):
    monkeypatch.setenv("NL2SQL_KIT_CACHE", str(tmp_path))
    batch, _ = batch_of(TransformerEncoder(model=str(tiny_bert)), EXAMPLES)
    expected = quantized(model=str(tiny_bert))(batch).tokens
    (path,) = tmp_path.glob("graphs/*/*.onnx")
    path.write_bytes(path.read_bytes().replace(b"Add", b"Sub"))
    assert torch.equal(quantized(model=str(tiny_bert))(batch).tokens, expected)
    monkeypatch.setenv("NL2SQL_KIT_CACHE", str(path))  # a file, so that no folder can be made in it
    assert torch.equal(quantized(model=str(tiny_bert))(batch).tokens, expected)


@pytest.mark.skipif(torch.cuda.is_available(), reason="int8 is for CPUs")
def test_ask_needs_no_transformers_and_leaves_no_telemetry_identifier(players_csv, tmp_path):
    (home := tmp_path / "home").mkdir()
    program = "import sys, nl2sql_kit; print(nl2sql_kit.load().ask(sys.argv[1], 'How many players are there?').answer)"
    # A bare environment, since this process's may already have the telemetry switched off.
    kept = {name: os.environ[name] for name in ("PYTHONPATH", "SYSTEMROOT", "NL2SQL_KIT_CACHE") if name in os.environ}
    finished = subprocess.run(
        [sys.executable, "-c", f"{program}; print('transformers' in sys.modules)", players_csv],
        env=kept | {"HOME": str(home)},
        capture_output=True,
        text=True,
        check=True,
    )
    assert finished.stdout.split() == ["[4]", "False"]
    assert list(home.iterdir()) == []


@pytest.mark.parametrize("largest_code", [127, 63])
def test_rounding_keeps_what_was_learned_on_top_of_packed_weights(largest_code):
    generator = torch.Generator().manual_seed(0)
    codes, scales = rounded(torch.randn(400, 400, generator=generator))
    packed, learned = codes * scales, 0.1 * scales * torch.randn(400, 400, generator=generator)
    assert torch.equal(rounded(packed)[0], codes)
    kept = torch.mul(*rounded(packed + learned, largest_code)) - packed
    assert 0.75 < (kept * learned).sum() / learned.square().sum() < 1.5  # on the same grid, it would be about 0
