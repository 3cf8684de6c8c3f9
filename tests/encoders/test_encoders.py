import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file

from nl2sql_kit import Batch, Table, UserError
from nl2sql_kit.config.components import Component
from nl2sql_kit.config.schema import Config
from nl2sql_kit.encoders import CategoriesEncoder, ContentEncoder, TransformerEncoder
from nl2sql_kit.model.network import Model
from nl2sql_kit.testing.common import EXAMPLES, batch_of
from nl2sql_kit.text.spans import word_spans
from support import MINILM, PLAYERS, example

TWO = Table("t", ["Home team", ""], ["text", "text"], [["Red Foxes", "x"]])


@pytest.fixture(scope="module")
def bert(tiny_bert):
    return TransformerEncoder(model=str(tiny_bert)).eval()


def test_sqlovas_layout(bert):
    features = bert.featurize("Who [SEP]?", TWO)
    assert (
        " ".join(bert.tokenizer.convert_ids_to_tokens(features.token_ids))
        == "[CLS] who [ sep ] ? [SEP] home team [SEP] [UNK] [SEP]"
    )
    assert features.tags == [[0, 0, 0, 0, 0, 0, 0, 1, 1, 0, 1, 1]]
    assert features.header_spans == [(7, 9), (10, 11)]


def test_vectors_are_the_librarys_last_layer_then_the_one_before(bert):
    batch, _ = batch_of(bert, EXAMPLES)
    layers = bert.transformer(
        batch.token_ids, batch.token_mask, token_type_ids=batch.tags[:, 0], output_hidden_states=True
    ).hidden_states
    torch.testing.assert_close(
        bert(batch).tokens[batch.token_mask], torch.cat([layers[-1], layers[-2]], -1)[batch.token_mask]
    )


@given(st.text(min_size=1, max_size=30))
def test_the_pieces_of_each_word_cover_it(bert, text):
    pieces, covered = bert.splitter.split(text), {}
    for word_id, span in zip(pieces.word_ids, pieces.offsets, strict=True):
        covered[word_id] = covered.get(word_id, "") + span.cut(text)
    assert list(covered.values()) == [span.cut(text) for span in word_spans(text)]


@pytest.mark.parametrize("kind", [TransformerEncoder, ContentEncoder])
@pytest.mark.parametrize(
    "name", ["google-bert/bert-base-uncased", MINILM, "FacebookAI/roberta-base", "answerdotai/ModernBERT-base"]
)
def test_pretrained_families_align_and_learn(name, kind):
    torch.manual_seed(0)
    encoder = kind(model=name, layers=1, dropout=0.0)
    asked = example('Which team is "Dee Ōta" on?', 1, 0, [[0, 0, "Dee Ōta"]])
    batch, labels = batch_of(encoder, [asked, EXAMPLES[1]])
    first, last = labels["where_value"].unflatten(1, (-1, 2))[0, 0]
    assert asked.question[batch.offsets[0, first, 0] : batch.offsets[0, last, 1]] == "Dee Ōta"
    model = Model(Config(data=Component(name="sample")), encoder, 4)
    before = model(batch, labels)
    before.backward()
    assert all(weight.grad is not None for weight in model.parameters())
    torch.optim.SGD(model.parameters(), 1e-5).step()
    with torch.no_grad():
        assert model(batch, labels) < before


def test_missing_weights_are_an_error(bert, tiny_bert, tmp_path):
    bert.save(tmp_path)
    save_file(
        {name: each for name, each in load_file(tiny_bert / "model.safetensors").items() if "layer.1" not in name},
        tmp_path / "model.safetensors",
    )
    with pytest.raises(UserError, match="lacks 16 weights"):
        TransformerEncoder(model=str(tmp_path))


def test_matches_are_flagged_unless_switched_off(tiny_bert):
    question, emptied = "Who plays for red foxes?", Table("t", PLAYERS.header, PLAYERS.types, [])
    reading, blind = (ContentEncoder(model=str(tiny_bert), matching=matching) for matching in (True, False))
    flags = Batch.of([reading.featurize(question, PLAYERS)]).matches[0]  # [columns, question tokens, flags]
    assert flags.nonzero().tolist() == [[1, 3, 0], [1, 3, 1], [1, 4, 1], [1, 4, 2]]
    assert (
        blind.featurize(question, PLAYERS) == blind.featurize(question, emptied) != reading.featurize(question, PLAYERS)
    )


@pytest.mark.parametrize("kind", [TransformerEncoder, ContentEncoder, CategoriesEncoder])
def test_most_tokens_is_never_too_few(tiny_bert, kind):
    class Wordy(kind):
        def featurize(self, question, table):
            return super().featurize(question + " and so on" * 100, table)

    cells = [f"the long name of kind number {number}" for number in range(7)]
    crowded = example(f"Who is {cells[0]}?", table=Table("t", ["Kind"], ["text"], [[cell] for cell in cells * 2]))
    for encoder in (kind(model=str(tiny_bert)), Wordy(model=str(tiny_bert))):
        for each in (*EXAMPLES, crowded):
            length = len(encoder.featurize(each.question, each.table).token_ids)
            assert length <= encoder.most_tokens(each.question, each.table)
