"""Names and values as SQL text that stays text."""

import re

from nl2sql_kit.text.numbers import Value, tidy
from nl2sql_kit.text.spans import UNPRINTABLE

_UNPRINTABLE_RUN = re.compile(f"{UNPRINTABLE.pattern}{{1,100}}")  # SQLite limits a function's arguments


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quote_value(value: Value) -> str:
    if not isinstance(value, str):
        return repr(tidy(value))
    # Control characters are spelled with char(), so that the SQL can be printed and pasted.
    text = value.replace("'", "''")
    text = _UNPRINTABLE_RUN.sub(lambda run: f"' || char({', '.join(str(ord(each)) for each in run[0])}) || '", text)
    return f"'{text}'"
