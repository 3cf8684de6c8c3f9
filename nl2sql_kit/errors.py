"""The errors that a user can fix. The command line prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """Bad input. The message gives the place, the cause and the remedy."""


class QueryError(UserError):
    """A query that is malformed or does not fit its table."""


class Ambiguous(QueryError):
    """Only the person can settle what some words of their question stand for."""


def closest_match(name: str, choices: Iterable[str]) -> str:
    """An extra line for an error message, or nothing if no choice is close."""
    matches = get_close_matches(name, list(choices), n=1)
    return f'\n  Closest match: "{matches[0]}"' if matches else ""
