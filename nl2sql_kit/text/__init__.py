"""Text with no table in sight: spans, terms, numbers, dates and quoting."""

from nl2sql_kit.text.spans import Span, word_spans, words

__all__ = ["Span", "word_spans", "words"]
