import pytest
import transformers
from hypothesis import given
from hypothesis import strategies as st

from nl2sql_kit.encoders import TransformerEncoder
from nl2sql_kit.encoders.pieces import WordSplitter, splitter_for
from nl2sql_kit.text.spans import Span, word_spans
from support import MINILM

ROBERTA = "FacebookAI/roberta-base"


@pytest.fixture(scope="module", params=[MINILM, ROBERTA, "answerdotai/ModernBERT-base", "FacebookAI/xlm-roberta-base"])
def family(request):
    tokenizer = transformers.AutoTokenizer.from_pretrained(request.param)
    return tokenizer, splitter_for(tokenizer)


@pytest.mark.parametrize(
    "question", ["哪个球队的得分最高?", 'Who\'s scored 7.5 (in "Dee Ōta")?', "Was it 12-3, in 2007."]
)
def test_a_question_gets_its_tokenizers_own_pieces(family, question):
    tokenizer, splitter = family
    assert splitter.split(question).ids == tokenizer(question, add_special_tokens=False)["input_ids"]


@given(st.text('ab Ōé球队得分()",.?-19', max_size=20))
def test_the_decoder_may_choose_the_tokens_of_any_word(family, text):
    _, offsets, word_ids = family[1].split(text)
    for word in word_spans(text):
        tokens = [token for token, span in enumerate(offsets) if word.overlaps(span) and span.start < span.end]
        if tokens:
            around = [-1, *word_ids, -1]
            assert around[tokens[0]] != word_ids[tokens[0]] >= 0
            assert around[tokens[-1] + 2] != word_ids[tokens[-1]] >= 0
        else:
            assert word.cut(text) in "?,."


def test_the_question_mark_is_no_part_of_a_value(family):
    question = "Who won in Oslo (away)?"
    spans = [span for span in family[1].split(question).offsets if span.overlaps(Span(11, 22))]
    assert question[spans[0].start : spans[-1].end] == "Oslo (away)"


def test_a_special_tokens_name_stays_text(family):
    tokenizer, splitter = family
    assert tokenizer.sep_token_id not in splitter.split(f"a {tokenizer.sep_token} b").ids


def test_a_run_keeps_the_pieces_that_it_was_trained_on(tmp_path):
    config = transformers.RobertaConfig(hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8)
    config.save_pretrained(tmp_path)
    transformers.AutoTokenizer.from_pretrained(ROBERTA).save_pretrained(tmp_path)  # all that 0.1.0 saved
    old = TransformerEncoder.restore(tmp_path, layers=1)
    new = TransformerEncoder(model=str(tmp_path), layers=1, pretrained=False)
    assert isinstance(old.splitter, WordSplitter) and old.splitter.split("Who's") != new.splitter.split("Who's")
    for encoder in (old, new):
        encoder.save(tmp_path)
        assert TransformerEncoder.restore(tmp_path, layers=1).splitter.split("Who's") == encoder.splitter.split("Who's")
