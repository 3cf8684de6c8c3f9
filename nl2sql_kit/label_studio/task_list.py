"""Which columns a project's list of tasks shows. Left to itself, it shows every field's HTML and JSON."""

from typing import Any

_OUR_MARKUP = "prediction table columns optional_columns left right nl2sql_kit".split()
_BOOKKEEPING = (
    "inner_id state total_annotations total_predictions annotations_results annotations_ids predictions_score "
    "predictions_model_versions predictions_results file_upload storage_filename created_at updated_at updated_by "
    "avg_lead_time draft_exists"
).split()
_HIDDEN_BESIDE_A_TASK = "id completed_at cancelled_annotations annotators data.sql data.answer data.confidence".split()
_WIDTHS = {"tasks:id": 70, "tasks:annotators": 130, "tasks:data.question": 380, "tasks:data.sql": 380}


def readable_list() -> dict[str, Any]:
    """The settings of a view."""
    hidden = [f"tasks:{name}" for name in _BOOKKEEPING] + [f"tasks:data.{name}" for name in _OUR_MARKUP]
    return {
        "title": "Questions",
        "type": "list",
        "target": "tasks",
        "hiddenColumns": {"explore": hidden, "labeling": hidden + [f"tasks:{name}" for name in _HIDDEN_BESIDE_A_TASK]},
        "columnsWidth": _WIDTHS,
    }
