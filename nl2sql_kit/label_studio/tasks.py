"""Tasks as they go up and come back, whether from a server or from an export file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from nl2sql_kit.errors import UserError
from nl2sql_kit.system.files import check_format, parse_json, read_text

Task = dict[str, Any]

TASK_FORMAT = 1
MODEL_VERSION = "nl2sql-kit"
_OURS = "nl2sql_kit"  # the field of a task's data that no interface shows


class Annotation(NamedTuple):
    rater: str
    results: list[dict[str, Any]]

    def of(self, control: str) -> list[dict[str, Any]]:
        return [result for result in self.results if result.get("from_name") == control]

    def choice(self, control: str) -> str | None:
        return next((str(choice) for result in self.of(control) for choice in result["value"]["choices"]), None)

    def text(self, control: str) -> str:
        return "\n".join(line for result in self.of(control) for line in result["value"]["text"]).strip()


class Returned(NamedTuple):
    stored: dict[str, Any]  # what `new_task` was given to keep
    annotations: list[Annotation]  # each rater's latest
    skipped: bool


def new_task(purpose: str, key: str, shown: dict[str, Any], **stored: Any) -> Task:
    return {"data": shown | {_OURS: {"format": TASK_FORMAT, "purpose": purpose, "key": key, **stored}}}


def key_of(data: dict[str, Any]) -> str | None:
    ours = data.get(_OURS)
    return ours.get("key") if isinstance(ours, dict) else None


def read_export(path: Path) -> list[Task]:
    tasks = parse_json(read_text(path), str(path))
    if not isinstance(tasks, list) or not all(isinstance(task, dict) and "data" in task for task in tasks):
        raise UserError(f"{path} is not a Label Studio export. Export the project in the format JSON, not JSON-MIN.")
    return tasks


def returned_tasks(tasks: Sequence[Task], purpose: str) -> dict[str, Returned]:
    """This purpose's tasks by key, in the order of upload. Copies of a task are merged."""
    stored: dict[str, dict[str, Any]] = {}
    submitted: dict[str, list[dict[str, Any]]] = {}
    for task in sorted(tasks, key=lambda task: task.get("id", 0)):
        if (key := key_of(task["data"])) and task["data"][_OURS].get("purpose") == purpose:
            stored[key] = task["data"][_OURS]
            check_format(stored[key].get("format"), TASK_FORMAT, f"task {task.get('id')}")
            submitted.setdefault(key, []).extend(task.get("annotations") or ())
    return {key: _returned(stored[key], submitted[key]) for key in stored}


def _returned(stored: dict[str, Any], submitted: list[dict[str, Any]]) -> Returned:
    latest = {}
    for annotation in sorted(submitted, key=lambda each: (each.get("updated_at") or "", each.get("id", 0))):
        # A skipped task comes back as an annotation that holds the model's own prediction.
        if not annotation.get("was_cancelled"):
            rater = annotation.get("completed_by")
            rater = f"user {rater.get('id') if isinstance(rater, dict) else rater}"
            latest[rater] = Annotation(rater, annotation["result"])
    return Returned(stored, list(latest.values()), bool(submitted) and not latest)


@contextmanager
def expecting_our_fields(source: object) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, AttributeError, IndexError) as error:
        raise UserError(f"{source} is damaged or was edited: {error!r}. Use it as it was written.") from error
