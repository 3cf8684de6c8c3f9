import pytest
from hypothesis import given
from hypothesis import strategies as st

from nl2sql_kit import Table
from nl2sql_kit.tables.cell_index import Closeness, find_matches, index_for

CELLS = ["Müller AG", "Elm , North", "Office chair", "Butler CC (KS)", "Brightwell", "City", "Formula 1", "北京"]
TABLE = Table("t", ["Name", "Crowd"], ["text", "real"], [[cell, 18797 if cell == "City" else -3] for cell in CELLS])


@pytest.mark.parametrize(
    ("words", "cell", "closeness"),
    [
        ("MÜLLER  ag", "Müller AG", Closeness.EXACT),
        ("Elm, North", "Elm , North", Closeness.EXACT),
        ("butler cc (ks)", "Butler CC (KS)", Closeness.EXACT),
        ("北京", "北京", Closeness.EXACT),
        ("18,797", "18,797", Closeness.EXACT),
        ("-3.0", "-3.0", Closeness.EXACT),
        ("Muller AG", "Müller AG", Closeness.CLOSE),
        ("office chairs", "Office chair", Closeness.CLOSE),
        ("cities", "City", Closeness.CLOSE),
        ("formula one", "Formula 1", Closeness.CLOSE),
        ("Brigthwell", "Brightwell", Closeness.CLOSE),
        ("Muller", "Müller AG", Closeness.PARTIAL),
    ],
)
def test_what_matching_tolerates(words, cell, closeness):
    question = f"What of {words} then?"
    assert [(each.span.cut(question), each.cell, each.closeness) for each in find_matches(question, TABLE)] == [
        (words, cell, closeness)
    ]


@pytest.mark.parametrize("question", ["What is in the capacity?", "Is it 18798 or 3?", "Cite it"])
def test_what_it_does_not(question):
    assert find_matches(question, TABLE) == []


def test_the_index_is_built_once():
    assert index_for(TABLE) is index_for(TABLE)


@given(st.lists(st.text(max_size=12), max_size=5), st.text(max_size=20))
def test_any_text_gives_spans_inside_the_question(cells, extra):
    question = " ".join([extra, *cells])
    matches = find_matches(question, Table("t", ["c"], ["text"], [[cell] for cell in cells]))
    assert all(0 <= each.span.start < each.span.end <= len(question) and each.cell in cells for each in matches)
