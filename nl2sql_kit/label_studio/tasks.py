"""Tasks as they go up and come back, whether from a server or from an export file."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from nl2sql_kit.errors import UserError
from nl2sql_kit.system.files import check_format, parse_json, read_text

Task = dict[str, Any]
Result = dict[str, Any]  # what one control of a form holds

TASK_FORMAT = 2
MODEL_VERSION = "nl2sql-kit"
_OURS = "nl2sql_kit"  # the field of a task's data that no interface shows


@dataclass(frozen=True)
class Annotation:
    results: list[Result]
    rater: str = ""  # who saved it last
    stored: Mapping[str, Any] = field(default_factory=dict)  # what its own copy of the task was given to keep
    page: str = ""  # where the server shows that copy

    def of(self, *controls: str) -> list[Result]:
        """In the order in which they were made."""
        return [result for result in self.results if result.get("from_name") in controls]

    def choice(self, control: str) -> str | None:
        return next((str(choice) for result in self.of(control) for choice in result["value"]["choices"]), None)

    def text(self, control: str) -> str:
        return "\n".join(line for result in self.of(control) for line in result["value"]["text"]).strip()


class Overwriting(NamedTuple):
    """One person saved over another's submission, of which the server keeps no copy."""

    loser: str
    writer: str
    question: str
    page: str


class Returned(NamedTuple):
    stored: dict[str, Any]  # what `new_task` was given to keep
    annotations: list[Annotation]  # each rater's latest
    skipped: bool
    overwritings: list[Overwriting]


@dataclass(frozen=True)
class Export:
    """Tasks that came back, and how to name their people and pages. A file knows neither emails nor the address."""

    tasks: Sequence[Task]
    source: str
    url: str = ""
    emails: Mapping[str, str] = field(default_factory=dict)

    def name(self, rater: str) -> str:
        return self.emails.get(rater, rater)

    def link(self, page: str) -> str:
        return self.url + page


def new_task(purpose: str, key: str, shown: dict[str, Any], **stored: Any) -> Task:
    """A task that stores `follows`, another task's key, comes back as a part of that one."""
    return {"data": shown | {_OURS: {"format": TASK_FORMAT, "purpose": purpose, "key": key, **stored}}}


def key_of(data: dict[str, Any]) -> str | None:
    ours = data.get(_OURS)
    return ours.get("key") if isinstance(ours, dict) else None


def is_outdated(data: dict[str, Any]) -> bool:
    return key_of(data) is not None and data[_OURS].get("format") in range(TASK_FORMAT)


def rater_name(user: Any) -> str:
    return f"user {user.get('id') if isinstance(user, dict) else user}"


def read_exports(paths: Sequence[Path]) -> Export:
    tasks: list[Task] = []
    for path in paths:
        found = parse_json(read_text(path), str(path))
        if not isinstance(found, list) or not all(isinstance(task, dict) and "data" in task for task in found):
            raise UserError(f"{path} is not a Label Studio export. Export the project as JSON, not JSON-MIN.")
        tasks += found
    return Export(tasks, ", ".join(map(str, paths)))


def returned_tasks(tasks: Sequence[Task], purpose: str) -> dict[str, Returned]:
    """This purpose's tasks by key, in the order of upload. Copies of a task are merged."""
    copies: dict[str, list[Task]] = {}
    for task in sorted(tasks, key=lambda task: task.get("id", 0)):
        if (key := key_of(task["data"])) and (stored := task["data"][_OURS]).get("purpose") == purpose:
            check_format(stored.get("format"), TASK_FORMAT, f"task {task.get('id')}")
            copies.setdefault(stored.get("follows", key), []).append(task)
    return {key: _returned(each) for key, each in copies.items()}


def _returned(copies: list[Task]) -> Returned:
    submitted = [(each, task) for task in copies for each in task.get("annotations") or ()]
    latest, overwritings = {}, []
    for each, task in sorted(submitted, key=lambda pair: (pair[0].get("updated_at") or "", pair[0].get("id", 0))):
        # A skipped task comes back as an annotation that holds the model's own prediction.
        if each.get("was_cancelled"):
            continue
        author = rater_name(each.get("completed_by"))
        writer = rater_name(each["updated_by"]) if each.get("updated_by") else author
        page = f"/projects/{task.get('project')}/data?task={task.get('id')}"
        if writer != author:
            overwritings.append(Overwriting(author, writer, task["data"]["question"], page))
        latest[writer] = Annotation(each["result"], writer, task["data"][_OURS], page)
    return Returned(copies[0]["data"][_OURS], list(latest.values()), bool(submitted) and not latest, overwritings)


@contextmanager
def expecting_our_fields(source: object) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, AttributeError, IndexError) as error:
        raise UserError(f"{source} is damaged or was edited: {error!r}. Use it as it was written.") from error
