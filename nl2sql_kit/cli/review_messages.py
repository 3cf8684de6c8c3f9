"""What pushing and pulling tell the user."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from nl2sql_kit.system.terminal import say, show

if TYPE_CHECKING:
    from nl2sql_kit.annotate.pull import Review
    from nl2sql_kit.label_studio.projects import Pushed
    from nl2sql_kit.label_studio.tasks import Export, Overwriting


def tell_pushed(projects: "Sequence[Pushed]") -> None:
    if len(projects) > 1:
        say("Each person has a project of their own. Give each of them one of these addresses.")
    for pushed in projects:
        say(f"Added {pushed.added:,} tasks; {pushed.present:,} were there already.")
        if pushed.people > 1:
            say(
                f"{pushed.people} people share this project, so each can open and replace the others' work from its "
                "task list. For a project each, use another --project.",
                "yellow",
            )
        show(pushed.address)


def tell_overwritings(overwritings: "Iterable[Overwriting]", export: "Export") -> None:
    for loser, writer, question, page in overwritings:
        say(f"overwritten: {question}", "yellow")
        say(f"  {export.name(writer)} saved over what {export.name(loser)} had submitted: {export.link(page)}")


def tell_problems(review: "Review", export: "Export") -> None:
    from nl2sql_kit.annotate.account import detail

    tell_overwritings(review.overwritings, export)
    if review.is_conflict:
        problem = "conflict"
    elif any(opinion.outcome == "invalid" for opinion in review.opinions):
        problem = "invalid"
    elif review.doubt:
        problem = "doubtful"
    else:
        return
    say(f"{problem}, ending as {review.outcome}: {review.example.question}")
    if review.doubt:
        say(f"  {review.doubt}", "yellow")
    for opinion in review.opinions:
        say(f"  {export.name(opinion.annotation.rater)}: {detail(opinion) or opinion.outcome}")
        say(f"    {export.link(opinion.annotation.page)}", "dim")
