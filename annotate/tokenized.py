"""SQLova's `_tok.jsonl` format: each question's words, and where each value lies among them."""

from typing import Any

from nl2sql_kit.data.alignment import align
from nl2sql_kit.data.example import Example
from nl2sql_kit.text.spans import word_spans

TOKENIZED_FORMAT = 1


def tokenized_record(record: dict[str, Any], example: Example) -> dict[str, Any]:
    """The input line with SQLova's fields added, and with character offsets for words and values."""
    words, places = word_spans(example.question), align(example)
    added = {
        "format": TOKENIZED_FORMAT,
        "table_id": example.table.id,
        "phase": record.get("phase", 1),
        "query": record["sql"],
        "question_tok": [span.cut(example.question) for span in words],
        "question_offsets": words,
        "value_spans": places,
    }
    kept = {key: value for key, value in record.items() if key != "tok_error"}
    if lost := [str(each.value) for each, place in zip(example.gold.conditions, places, strict=True) if place is None]:
        return kept | added | {"wvi_corenlp": None, "tok_error": f"not found in the question: {', '.join(lost)}"}
    starts, ends = ([span[side] for span in words] for side in (0, 1))
    return (
        kept | added | {"wvi_corenlp": [[starts.index(start), ends.index(end)] for start, end in filter(None, places)]}
    )
