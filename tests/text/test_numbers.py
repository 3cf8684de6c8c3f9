import pytest
from hypothesis import given
from hypothesis import strategies as st

from nl2sql_kit.text.numbers import parse_number


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("(3)", -3),
        ("1,20,000", 120_000),
        ("1e5", 100_000),
        ("007", 7),
        ("៤០", 40),
        ("1,000,000,000,000,000,000", 1e18),
        ("#3", 3),
        ("5-year", 5),
        ("5 million", 5e6),
        ("1.1 hundred", 110),
        ("2 hundred thousand people", 200_000),
        ("400k", 400_000),
        ("$5m", 5e6),
        ("5M", 5e6),
        ("£1.2bn", 1.2e9),
        ("5m", 5),
        ("5 m", 5),
        ("5 km", 5),
        ("5 km2", 5),
        ("5 ms", 5),
        ("$5 base", 5),
        ("1 point", 1),
        ("3 points", 3),
        ("two hundred", 200),
        ("two hundred and fifty", 250),
        ("a thousand", 1000),
        ("one million, two hundred thousand and five", 1_200_005),
        ("minus twelve goals", -12),
        ("2 and a half", None),
        ("2½", None),
        ("two point five", None),
        ("nineteen eighty", None),
        ("one thousand two million", None),
        ("5 million 300", None),
        ("1e999", None),
        ("-" + " " * 100_000 + "x", None),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_value_is_read_whole_or_not_at_all(text, number):
    assert parse_number(text) == number


def test_the_mark_decides_only_what_can_be_read_both_ways():
    assert [parse_number(text, "comma") for text in ("1.000", "1,000", "1.5", "1,5")] == [1000, 1, 1.5, 1.5]
    assert [parse_number(text) for text in ("1.000", "1,000", "1.5", "1,5")] == [1, 1000, 1.5, 1.5]


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_what_python_prints_is_read_back(number):
    assert parse_number(repr(number)) == number
