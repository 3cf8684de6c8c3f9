"""Times of day, as 24-hour text, which sorts in order."""

import re

_TIME = re.compile(r"(?P<hour>\d\d?)(?:[:.h](?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?)? ?(?:(?P<half>[ap])\.?m\.?)?")
_NAMED = {"noon": "12:00", "midday": "12:00", "midnight": "00:00"}


def parse_time(text: str, *, bare: bool = False) -> str | None:
    """`HH:MM`, with `:SS` unless that is zero. Without a colon, am or pm, a number is a time only if `bare`."""
    text = text.strip().lower().removesuffix(" o'clock")
    match = _TIME.fullmatch(_NAMED.get(text, text))
    if not match or not (bare or match["half"] or ":" in match[0]):
        return None
    hour = int(match["hour"])
    if hour > (12 if match["half"] else 23):
        return None
    if match["half"]:
        hour = hour % 12 + (12 if match["half"] == "p" else 0)
    seconds = "" if match["second"] in (None, "00") else f":{match['second']}"
    return f"{hour:02}:{match['minute'] or '00'}{seconds}"
