"""What files hold in place of a number or a date."""

import re

from nl2sql_kit.tables.column import MISSING

# Runs of signs, such as "--", "**" and "…"; a database's null; and statistics offices' flags, such as "(D)" and "[x]".
_MARKER = re.compile(
    r"[-–—−.…*#?:_~†‡]+|\\n|[(\[](?:[a-z]|n/?a|nd|null|blank|empty)[)\]]|n[./][ad]\.?|<na>|nat|#(?:spill|calc|error)!"
)


def is_marker(text: str) -> bool:
    return text.lower() in MISSING or bool(_MARKER.fullmatch(text.lower()))
