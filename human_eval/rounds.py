"""What raters see, and how their responses come back. No gold answer and no system name goes to the server."""

from collections import Counter
from html import escape

from nl2sql_kit.errors import UserError
from nl2sql_kit.human_eval.answers import NO_ANSWER, matches_gold
from nl2sql_kit.human_eval.study import Item, Rating, Study
from nl2sql_kit.label_studio.display import interface
from nl2sql_kit.label_studio.projects import Project
from nl2sql_kit.label_studio.tasks import (
    Annotation,
    Export,
    Overwriting,
    Task,
    expecting_our_fields,
    new_task,
    returned_tasks,
)
from nl2sql_kit.system.files import digest

NOT_IN_TABLE = "The table has no answer"
YES_OR_NO = {"Right": [True], "Wrong": [False]}
SIDES = {
    "Only the left": [True, False],
    "Only the right": [False, True],
    "Both": [True, True],
    "Neither": [False, False],
}
_FORMS = {
    "answer": ({}, "Answer the question from the table.", [NOT_IN_TABLE]),
    "judge": ({"left": "Prediction"}, "Is this prediction right?", list(YES_OR_NO)),
    "compare": ({"left": "Left", "right": "Right"}, "Which prediction is correct?", list(SIDES)),
    "judging": ({"left": "Someone answered"}, "Going by the table, is this answer right?", list(YES_OR_NO)),
}


def project_of(study: Study, *, judging: bool = False, raters: int = 1) -> Project:
    form = "judging" if judging else study.kind
    panels, prompt, choices = _FORMS[form]
    layout = interface(__package__, "rating.xml", panels=panels, prompt=prompt, choices=choices, typed=form == "answer")
    return Project(
        f"{study.project[:40]} (judging)" if judging else study.project,
        _purpose(study, judging),
        layout,
        prompt,
        raters,
    )


def rating_tasks(study: Study) -> list[Task]:
    tasks = []
    for position, item in enumerate(study.items):
        outputs = [] if study.kind == "answer" else item.outputs[:: -1 if item.swapped else 1]
        panels = {side: output.html for side, output in zip(("left", "right"), outputs, strict=False)}
        tasks.append(new_task(_purpose(study, False), str(position), _shown(study, item) | panels))
    return tasks


def judging_tasks(study: Study) -> list[Task]:
    """One for each different answer that did not match. The judge works from the table, since gold can be wrong."""
    if study.kind != "answer":
        raise UserError(f"only a study of kind answer has a judging step, and this one is of kind {study.kind}.")
    tasks = {}
    for position, item in enumerate(study.items):
        for rating in item.ratings:
            if rating.right is None:
                text = NOT_IN_TABLE if rating.response == NO_ANSWER else rating.response
                panel = {"left": "".join(f"<p><b>{escape(line)}</b></p>" for line in text.split("\n"))}
                key = _answer_key(position, rating.response)
                tasks[key] = new_task(_purpose(study, True), key, _shown(study, item) | panel)
    return list(tasks.values())


def with_ratings(study: Study, export: Export) -> tuple[Study, list[Overwriting]]:
    """The study with the ratings in these tasks added. A rater's newer one replaces the older; none is removed."""
    study = study.model_copy(deep=True)
    with expecting_our_fields(export.source):
        rated, judged = (returned_tasks(export.tasks, _purpose(study, judging)) for judging in (False, True))
        if not rated and not judged:
            raise UserError(f"{export.source} holds no tasks of this study. Check that it is the right project.")
        for position, item in enumerate(study.items):
            ratings = {rating.rater: rating for rating in item.ratings}
            for annotation in rated[str(position)].annotations if str(position) in rated else ():
                new, old = _rating(study, item, annotation), ratings.get(annotation.rater)
                if new and not (old and old.response == new.response):
                    ratings[new.rater] = new
            item.ratings = list(ratings.values())
            for rating in item.ratings:
                if judgement := judged.get(_answer_key(position, rating.response)):
                    votes = Counter(annotation.choice("response") for annotation in judgement.annotations)
                    rating.right = None if votes["Right"] == votes["Wrong"] else [votes["Right"] > votes["Wrong"]]
    return study, [each for task in (*rated.values(), *judged.values()) for each in task.overwritings]


def _rating(study: Study, item: Item, annotation: Annotation) -> Rating | None:
    choice = annotation.choice("response")
    if study.kind == "answer":
        response = annotation.text("typed") or (NO_ANSWER if choice else "")
        right = [True] if matches_gold(response, item.gold) else None
        return Rating(rater=annotation.rater, response=response, right=right) if response else None
    if choice is None:
        return None
    return Rating(
        rater=annotation.rater, response=choice, right=(YES_OR_NO | SIDES)[choice][:: -1 if item.swapped else 1]
    )


def _purpose(study: Study, judging: bool) -> str:
    return f"{'judging' if judging else study.kind} for study {study.id}"


def _shown(study: Study, item: Item) -> dict[str, str]:
    return {"question": item.question, "table": study.tables[item.table_id]}


def _answer_key(position: int, response: str) -> str:
    return f"{position}-{digest(response)[:16]}"
