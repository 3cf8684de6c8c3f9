import pytest
from hypothesis import given
from hypothesis import strategies as st

from nl2sql_kit import Operator, QueryError, Table
from nl2sql_kit.errors import Ambiguous
from nl2sql_kit.grounding import Grounder
from nl2sql_kit.text.spans import Span, word_spans

EQUAL, GREATER, AT_MOST = Operator.EQUAL, Operator.GREATER, Operator.AT_MOST
ONE_YEAR, TWO_YEARS = ["2024-01-05", "2024-11-20"], ["2023-02-05", "2024-11-20"]


def grounded(header, cells, marked, operator=GREATER):
    """The words that the model chose are in brackets."""
    kind = "text" if isinstance(cells[0], str) else "real"
    span = Span(marked.index("["), marked.index("]") - 1)
    table = Table("t", [header], [kind], [[cell] for cell in cells])
    return Grounder(marked.replace("[", "").replace("]", ""), table).ground(0, operator, span)


@pytest.mark.parametrize(
    ("header", "cells", "marked", "number"),
    [
        ("Price", [5, 9], "under [$1,200.50]", 1200.5),
        ("Price", [5, 9], "[over 400k]", 400_000),
        ("Price", [5, 9], "between [2] and 5 million", 2_000_000),
        ("Price", [5, 9], "over [forty six]", 46),
        ("Price", [5, 9], "over [two hundred and fifty]", 250),
        ("Price", [5, 9], "between [nine hundred] and two thousand", 900),
        ("Low", [5, 9], "below minus [3]", -3),
        ("Runtime (min)", [90], "over [2] hours", 120),
        ("durationMin", [90], "between [1.5] and 2h", 90),
        ("Runtime (min)", [90], "over [1 hour] 30 minutes", 90),
        ("Runtime (min)", [90], "over [an] hour and a half", 90),
        ("Size (L)", [1], "over [750ml]", 0.75),
        ("Hours per week", [9], "over [2] days", 2),
        ("Discount", [0.05, 0.25], "over [10] percent", 0.1),
        ("Discount", [5, 25], "over [10%]", 10),
        ("Revenue (millions)", [0.4, 125], "over [30 million]", 30),
        ("Revenue (millions)", [0.4, 125], "over [200]", 200),
        ("Revenue (millions)", [0.4, 125], "over [500,000]", 0.5),
        ("Revenue ($bn)", [12, 4231], "over [1 trillion]", 1000),
        ("Revenue ($m)", [12, 4231], "over [500k]", 0.5),
        ("Revenue (m)", [12, 4231], "over [20 million]", 20),
        ("Revenue (000s)", [10, 900], "over [20,000]", 20),
        ("revenue_k", [10, 900], "over [20k]", 20),
        ("Revenue 2000", [10, 900], "over [20,000]", 20_000),
        ("Revenue per million", [10, 900], "over [20,000]", 20_000),
        ("Price", [5, 9], "over [two and a half] million", 2_500_000),
        ("Runtime (min)", [90], "over [two and a half] hours", 150),
        ("Price", [5, 9], "over [$2B]", 2_000_000_000),
        ("Price", [5, 9], "over [2] lakh", 200_000),
        ("P", [0.1], "over [5e-8]", 5e-8),
        ("Low", [5, 9], "below negative [5]", -5),
        ("Rain (mm)", [5, 9], "over [5mm]", 5),
        ("Distance (m)", [50, 200_000], "over [500] m", 500),
        ("Month", [3, 5], "after [May]", 5),
    ],
)
def test_a_number_is_read_in_its_columns_terms(header, cells, marked, number):
    assert grounded(header, cells, marked).value == number


@pytest.mark.parametrize(
    ("cells", "marked", "operator", "value"),
    [
        (ONE_YEAR, "in [March]", EQUAL, "2024-03"),
        (ONE_YEAR, "after the [first quarter]", GREATER, "2024-03-31"),
        (ONE_YEAR, "on [March 31st]", EQUAL, "2024-03-31"),
        (ONE_YEAR, "between [3] and 10 April", Operator.AT_LEAST, "2024-04-03"),
        (TWO_YEARS, "between [March] and May 2023", Operator.AT_LEAST, "2023-03-01"),
        (TWO_YEARS, "by [2023]", AT_MOST, "2023-12-31"),
        (TWO_YEARS, "in [December]", EQUAL, "2023-12"),
        (TWO_YEARS, "from [December] to February 2024", Operator.AT_LEAST, "2023-12-01"),
        (TWO_YEARS, "from December 2023 to [February]", AT_MOST, "2024-02-29"),
        ([1979, 2003], "since the [1980s]", Operator.AT_LEAST, 1980),
        ([1979, 2003], "after the [1980]'s", GREATER, 1989),
        ([1979, 2003], "before the [Nineties]", Operator.LESS, 1990),
        ([1979, 2003], "not in the '[00s]", Operator.NOT_EQUAL, "2000s"),
        ([0, 1871, 1889], "up to the [80s]", AT_MOST, 1889),
        (["1979-05-01", "2003-03-04"], "up to the [80s]", AT_MOST, "1989-12-31"),
        ([35, 72], "the over [60s]", GREATER, 60),
        ([1200.5, 1900], "within [30s]", AT_MOST, 30),
        (["1970s", "1980s"], "in the [1980s]", EQUAL, "1980s"),
        (["01:00", "16:30"], "between [2] and 4pm", Operator.AT_LEAST, "14:00"),
        (["01:00", "16:30"], "before [midnight]", Operator.LESS, "23:59:59"),
        (["09:00", "16:30"], "after [2pm]", GREATER, "14:00"),
        (["09:00", "16:30"], "after [3]", GREATER, "15:00"),
        (["9:00 am", "4:30 pm"], "before [noon]", Operator.LESS, "12:00"),
        (["Müller AG", "Nord"], "of [Muller]", EQUAL, "Müller AG"),
        (["Red Foxes", "Owls"], "for [the red foxes]", EQUAL, "Red Foxes"),
        (["A+", "A-"], "grade [A]-", EQUAL, "A-"),
        (["Desk Lamp"], "all [lamps]", Operator.CONTAINS, "lamp"),
    ],
)
def test_dates_times_and_cells(cells, marked, operator, value):
    assert grounded("Column", cells, marked, operator).value == value


@pytest.mark.parametrize(
    ("header", "cells", "marked", "operator", "note"),
    [
        ("Duration", [90], "over [2] hours", GREATER, "states no unit"),
        ("Runtime (min)", [90], "over [2] hours", GREATER, "was read as 120"),
        ("Day", ONE_YEAR, "in [July]", EQUAL, '"July" was read as July 2024.'),
        ("Built", [1984], "in the [80s]", EQUAL, '"80s" was read as 1980 to 1989.'),
        ("Firm", ["Müller AG"], "of [Hans Müller]", EQUAL, '"Hans Müller" is not in'),
        ("Grade", ["A+", "B"], "grade [A-]", EQUAL, '"A-" is not in'),
        ("Sector", ["Steel", "Paper, Steel"], "in [Steel]", EQUAL, '"Paper, Steel"'),
    ],
)
def test_what_is_not_obvious_is_said(header, cells, marked, operator, note):
    assert note in grounded(header, cells, marked, operator).note


@pytest.mark.parametrize(
    ("header", "cells", "marked", "message"),
    [
        ("Day", TWO_YEARS, "in [May]", "has no year"),
        ("Day", ONE_YEAR, "on [03/04/2024]", "day or the month first"),
        ("Built", [1925, 2021], "in the [20s]", "has no century"),
        ("Built", [1805, 1850], "in the [1800s]", "ten years or a hundred"),
        ("Firm", ["Nord Paper", "Nord Steel"], "of [Nord]", '"Nord Paper", "Nord Steel"'),
        ("Discount (%)", [0.05, 0.25], "at [10%]", "0.5% or 50%"),
    ],
)
def test_what_only_the_person_can_settle(header, cells, marked, message):
    with pytest.raises(Ambiguous, match=message):
        grounded(header, cells, marked, EQUAL)


WORDS = "7 -3 2012 May 31 to and Q1 9pm 25:70 1e999 k hours a half İ ' 02/30/2020 Feb % million 0000".split()
WORDS += ["00s", "2190s", "1000s", "fıftıes", "٨0s"]


@given(st.lists(st.sampled_from(WORDS), min_size=1, max_size=6), st.data())
def test_any_words_are_grounded_or_refused(words, data):
    question = " ".join(words)
    row = [1, "2024-01-01", "09:00", "x", 1984]
    table = Table("t", ["a (min)", "b", "c", "d", "e"], ["real", "text", "text", "text", "real"], [row])
    span = data.draw(st.sampled_from(word_spans(question)))
    for column in range(len(row)):
        try:
            assert Grounder(question, table).ground(column, EQUAL, span).value != ""
        except QueryError as error:
            assert str(error).endswith(".")
