"""The name of a period of the calendar."""

from nl2sql_kit.text.dates import Period, parse_period


def period_name(period: Period) -> str | None:
    """One spelling for each day, month, quarter, half and year. Other stretches of time have none."""
    year, month = period.first[:4], period.first[5:7]
    if not month.isdecimal() or not 1 <= int(month) <= 12:
        return None
    quarter, half = (int(month) + 2) // 3, (int(month) + 5) // 6
    names = (period.first, f"{year}-{month}", f"Q{quarter} {year}", f"H{half} {year}", year)
    return next((name for name in names if parse_period(name, "day-first") == period), None)
