"""Projects and tasks on a Label Studio server. Every call goes through its SDK, which knows both kinds of token."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from nl2sql_kit.errors import UserError
from nl2sql_kit.label_studio.server import private_access
from nl2sql_kit.label_studio.tasks import MODEL_VERSION, Task, key_of
from nl2sql_kit.system.terminal import progress_bar

IMPORT_BATCH = 250
_PAGE_SIZE = 1000


@dataclass(frozen=True)
class Project:
    title: str
    purpose: str  # stored in its description, to tell our projects from others of the same title
    interface: str = ""
    instructions: str = ""
    raters: int = 1

    def __post_init__(self) -> None:
        if not 3 <= len(self.title) <= 50 or self.title != self.title.strip():
            raise UserError(f'"{self.title}" cannot be a title in Label Studio. Use 3 to 50 characters for --project.')

    @property
    def mark(self) -> str:
        return f"Made by nl2sql-kit: {self.purpose}."


@dataclass(frozen=True)
class Pushed:
    added: int
    present: int  # on the server already, and left as they are
    address: str


class Studio:
    def __init__(self, client: Any, url: str) -> None:
        self.client, self.url = client, url

    def push(self, project: Project, tasks: Sequence[Task]) -> Pushed:
        """Add the tasks that the project lacks, in order. It can be repeated after any interruption."""
        found = self._find(project)
        if found is None:
            found = self.client.projects.create(
                title=project.title,
                description=project.mark,
                label_config=project.interface,
                expert_instruction=project.instructions,
                maximum_annotations=project.raters,
            )
        known = self._listed(found.id) if found.task_number else []
        keys = {key_of(task.data) for task in known}
        missing = [task for task in tasks if key_of(task["data"]) not in keys]
        with progress_bar() as bar:
            for start in bar.track(range(0, len(missing), IMPORT_BATCH), description="uploading"):
                self.client.projects.import_tasks(found.id, request=missing[start : start + IMPORT_BATCH])
        if any("predictions" in task for task in tasks):
            self.client.projects.update(found.id, model_version=MODEL_VERSION, show_collab_predictions=True)
        # The server may have finished a killed push's last batch only after the listing above.
        if self.client.projects.get(found.id).task_number > len(keys) + len(missing):
            self._remove_copies(found.id)
        return Pushed(len(missing), len(tasks) - len(missing), f"{self.url}/projects/{found.id}/data")

    def export(self, project: Project, *, required: bool = True) -> list[Task]:
        found = self._find(project)
        if found is None and required:
            raise UserError(f'{self.url} has no project "{project.title}". Check the title, or push first.')
        if found is None:
            return []
        chunks = self.client.projects.exports.download_sync(found.id, export_type="JSON", download_all_tasks=True)
        tasks: list[Task] = json.loads(b"".join(chunks))
        return tasks

    def _find(self, project: Project) -> Any:
        named = [each for each in self.client.projects.list(title=project.title) if each.title == project.title]
        ours = [each for each in named if project.mark in (each.description or "")]
        if named and not ours:
            raise UserError(
                f'the project "{project.title}" on {self.url} was made by something else, or for another purpose, '
                "and is left alone. Choose another title with --project."
            )
        return min(ours, key=lambda each: each.id, default=None)

    def _listed(self, project: int) -> list[Any]:
        fields = "id,data,total_annotations,cancelled_annotations,draft_exists"
        return list(self.client.tasks.list(project=project, fields="task_only", include=fields, page_size=_PAGE_SIZE))

    def _remove_copies(self, project: int) -> None:
        def is_touched(task: Any) -> bool:
            return bool(task.total_annotations or task.cancelled_annotations or task.draft_exists)

        seen = set()
        for task in sorted(self._listed(project), key=lambda task: (not is_touched(task), task.id)):
            if (key := key_of(task.data)) and key in seen and not is_touched(task):
                self.client.tasks.delete(task.id)
            seen.add(key)


@contextmanager
def connected(url: str | None = None) -> Iterator[Studio]:
    """The server at `url` or LABEL_STUDIO_URL, or else the private one."""
    try:
        import httpx
        from label_studio_sdk import LabelStudio
        from label_studio_sdk.core.api_error import ApiError
    except ImportError as error:
        raise UserError('this needs the Label Studio SDK. In the checkout, run: pip install ".[review]"') from error
    url, token = _access(url)
    try:
        # No retries: the server does not deduplicate, so a repeated import could double its tasks.
        yield Studio(LabelStudio(base_url=url, api_key=token, timeout=600, max_retries=0), url)
    # The libraries' own errors are not chained, since they can quote the token.
    except ApiError as error:
        if error.status_code in (401, 403):
            raise UserError(
                f"{url} refused the token. Copy a current one from Account & Settings into LABEL_STUDIO_API_KEY."
            ) from None
        detail = str(error.body).replace(token, "…")[:300]
        raise UserError(f"{url} answered with status {error.status_code}: {detail}\n  Is it a Label Studio?") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise UserError(
            f"{url} cannot be reached ({type(error).__name__}). Start the server or check the address, then run this "
            "again: nothing is lost or doubled."
        ) from None


def _access(url: str | None) -> tuple[str, str]:
    url = (url or os.environ.get("LABEL_STUDIO_URL") or "").rstrip("/")
    token, private = os.environ.get("LABEL_STUDIO_API_KEY", "").strip(), private_access()
    if private and (not url or (url == private[0] and not token)):
        return private
    if not url:
        raise UserError(
            "no Label Studio is running. Start one with `nl2sql-kit label-studio`, "
            "or set LABEL_STUDIO_URL and LABEL_STUDIO_API_KEY."
        )
    if urlsplit(url).scheme not in ("http", "https") or urlsplit(url).username:
        raise UserError("the Label Studio address must look like http://localhost:8080, with no name or password.")
    if not token or not token.isascii() or not token.isprintable():
        raise UserError(f"set LABEL_STUDIO_API_KEY to your token for {url}, from Account & Settings.")
    return url, token
