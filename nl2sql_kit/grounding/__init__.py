"""Turning words that the model chose into cells, numbers, dates and times. Nothing here chooses a query's shape."""

from nl2sql_kit.grounding.values import Grounded, Grounder

__all__ = ["Grounded", "Grounder"]
