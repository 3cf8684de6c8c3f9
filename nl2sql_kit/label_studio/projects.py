"""Projects and their tasks on a server.

Whoever opens a task from the list sees, and can replace, its newest submission. Each person who is to see a task
therefore gets a copy of it in a project of their own.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from nl2sql_kit.errors import UserError
from nl2sql_kit.label_studio.task_list import readable_list
from nl2sql_kit.label_studio.tasks import MODEL_VERSION, Export, Task, is_outdated, key_of, rater_name
from nl2sql_kit.system.terminal import progress_bar

IMPORT_BATCH = 250
_PAGE_SIZE = 1000
_LONGEST_TITLE = 50
_TITLE_SHARED = 20  # characters with which the titles of a project's companions all start


@dataclass(frozen=True)
class Project:
    title: str
    purpose: str  # stored in its description, to tell our projects from others of the same title
    interface: str = ""
    instructions: str = ""
    raters: int = 1

    def __post_init__(self) -> None:
        if not 3 <= len(self.title) <= _LONGEST_TITLE or self.title != self.title.strip():
            raise UserError(f'"{self.title}" cannot be a title in Label Studio. Use 3 to 50 characters for --project.')

    @property
    def mark(self) -> str:
        return f"Made by nl2sql-kit: {self.purpose}."

    def companion_mark(self, whose: str = "") -> str:
        """The mark of a further project, for one person. Without `whose`, the part that all of them share."""
        shared = f'Made by nl2sql-kit: {self.purpose} "{self.title}", for '
        return f"{shared}{whose}." if whose else shared

    def companion_title(self, whose: str) -> str:
        ending = f" ({whose})"
        return (self.title[: max(_TITLE_SHARED, _LONGEST_TITLE - len(ending))] + ending)[:_LONGEST_TITLE].strip()


@dataclass(frozen=True)
class Pushed:
    added: int
    present: int  # on the server already, and left as they are
    address: str
    people: int  # more than one in a project of release 0.1.0, or one whose settings were changed


class Studio:
    def __init__(self, client: Any, url: str) -> None:
        self.client, self.url = client, url

    def push(self, project: Project, tasks: Sequence[Task]) -> list[Pushed]:
        """Add the tasks that each person's project lacks, in order. It can be repeated after any interruption."""
        first = self._first(project) or self._create(project, project.title, project.mark)
        pushed = [self._fill(first, project, tasks)]
        while True:
            person = sum(each.people for each in pushed) + 1
            whose = f"person {person}"
            found = self._companion(project, whose)
            if found is None and person > project.raters:
                return pushed
            found = found or self._create(project, project.companion_title(whose), project.companion_mark(whose))
            pushed.append(self._fill(found, project, tasks))

    def send_back(self, project: Project, rater: str, email: str, tasks: Sequence[Task]) -> Pushed:
        """Put tasks before one person. In their usual project these would wait at the end of the queue."""
        title, mark = project.companion_title(f"back to {email.partition('@')[0]}"), project.companion_mark(rater)
        return self._fill(self._companion(project, rater) or self._create(project, title, mark), project, tasks)

    def export(self, project: Project, *, required: bool = True) -> Export:
        """The tasks of the project and of all its companions."""
        found = list(filter(None, [self._first(project), *self._companions(project)]))
        if not found and required:
            raise UserError(f'{self.url} has no project "{project.title}". Check the title, or push first.')
        download, tasks = self.client.projects.exports.download_sync, []
        for each in found:
            tasks += json.loads(b"".join(download(each.id, export_type="JSON", download_all_tasks=True)))
        emails = {rater_name(user.id): user.email for user in self.client.users.list()}
        return Export(tasks, f'the project "{project.title}"', self.url, emails)

    def _first(self, project: Project) -> Any:
        named = [each for each in self.client.projects.list(title=project.title) if each.title == project.title]
        ours = [each for each in named if project.mark in (each.description or "")]
        if named and not ours:
            raise UserError(
                f'the project "{project.title}" on {self.url} was made by something else, or for another purpose, '
                "and is left alone. Choose another title with --project."
            )
        return min(ours, key=lambda each: each.id, default=None)

    def _companions(self, project: Project, whose: str = "") -> list[Any]:
        alike = self.client.projects.list(title=project.title[:_TITLE_SHARED].strip())
        ours = [each for each in alike if project.companion_mark(whose) in (each.description or "")]
        return sorted(ours, key=lambda each: each.id)

    def _companion(self, project: Project, whose: str) -> Any:
        return next(iter(self._companions(project, whose)), None)

    def _create(self, project: Project, title: str, mark: str) -> Any:
        return self.client.projects.create(
            title=title, description=mark, label_config=project.interface, expert_instruction=project.instructions
        )

    def _fill(self, found: Any, project: Project, tasks: Sequence[Task]) -> Pushed:
        projects = self.client.projects
        known = self._listed(found.id, "task_only") if found.task_number else []
        keys = {key_of(task.data) for task in known}
        missing = [task for task in tasks if key_of(task["data"]) not in keys]
        if missing and known and all(is_outdated(task.data) for task in known):
            # Today's form holds all that the older one did.
            projects.update(found.id, label_config=project.interface, expert_instruction=project.instructions)
        with progress_bar() as bar:
            for start in bar.track(range(0, len(missing), IMPORT_BATCH), description="uploading"):
                projects.import_tasks(found.id, request=missing[start : start + IMPORT_BATCH])
        if any("predictions" in task for task in tasks):
            projects.update(found.id, model_version=MODEL_VERSION, show_collab_predictions=True)
        if not self.client.views.list(project=found.id):
            self.client.views.create(project=found.id, data=readable_list())
        # The server may have finished a killed push's last batch only after the listing above.
        if projects.get(found.id).task_number > len(keys) + len(missing):
            self._remove_copies(found.id)
        address = f"{self.url}/projects/{found.id}/data"
        return Pushed(len(missing), len(tasks) - len(missing), address, max(found.maximum_annotations or 1, 1))

    def _listed(self, project: int, fields: str) -> list[Any]:
        include = "id,data,total_annotations,cancelled_annotations,draft_exists"
        return list(self.client.tasks.list(project=project, fields=fields, include=include, page_size=_PAGE_SIZE))

    def _remove_copies(self, project: int) -> None:
        def is_touched(task: Any) -> bool:
            return bool(task.total_annotations or task.cancelled_annotations or task.draft_exists)

        seen = set()
        # The server looks for drafts only when it is asked for all fields.
        for task in sorted(self._listed(project, "all"), key=lambda task: (not is_touched(task), task.id)):
            if (key := key_of(task.data)) and key in seen and not is_touched(task):
                self.client.tasks.delete(task.id)
            seen.add(key)
