import pytest

from nl2sql_kit.text.dates import Calendar, parse_date, parse_period


@pytest.mark.parametrize(
    ("text", "calendar", "day"),
    [
        ("25/12/55", Calendar(first_year=1930), "1955-12-25"),
        ("25/12/29", Calendar(first_year=1930), "2029-12-25"),
        ("2024-03-01T23:30:00+01:00", Calendar(), "2024-03-01 23:30:00"),
        ("2024-03-01T23:30:00-0530", Calendar(offset=0), "2024-03-02 05:00:00"),
        ("2024-03-01 23:00 UTC", Calendar(offset=60), "2024-03-02"),
        ("2024-02-30", Calendar(), None),
    ],
)
def test_a_date_is_read_in_its_columns_calendar(text, calendar, day):
    assert parse_date(text, "day-first", calendar) == day


@pytest.mark.parametrize("text", ["2024-02", "2024M02", "Feb-2024", "02/2024", "February of 2024"])
def test_a_month_is_a_period(text):
    assert parse_period(text, "day-first") == ("2024-02-01", "2024-02-29")
