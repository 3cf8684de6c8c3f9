"""Uploading for review, against a bare import through the SDK. It makes two projects and removes them."""

import secrets
from functools import partial
from pathlib import Path

from nl2sql_kit.annotate.form import review_project
from nl2sql_kit.annotate.push import review_tasks
from nl2sql_kit.data.predictions import read_predictions
from nl2sql_kit.evaluation.speed.timing import Figures, seconds
from nl2sql_kit.label_studio.client import connected
from nl2sql_kit.model.runs import Run

_TASKS = 2000


def push(folder: Path, data: Path | None) -> Figures:
    run, project = Run(folder), review_project(f"benchmark {secrets.token_hex(4)}")
    dev = run.read_dev(data)
    queue = partial(review_tasks, dev, *read_predictions(run.predictions_path, dev), "confidence", _TASKS)
    with connected() as studio:
        projects = studio.client.projects
        try:
            elapsed = seconds(lambda: studio.push(project, queue()))
            tasks, bare = (
                queue(),
                projects.create(title=f"{project.title} bare", label_config=project.interface),
            )
            bare_elapsed = seconds(lambda: projects.import_tasks(bare.id, request=tasks))
        finally:
            for made in list(projects.list(title=project.title)):
                if made.title.startswith(project.title):
                    projects.delete(made.id)
    return {
        "tasks_per_second": len(tasks) / elapsed,
        "bare_tasks_per_second": len(tasks) / bare_elapsed,
        "ratio": bare_elapsed / elapsed,
    }
