"""Commands for studies with people."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from nl2sql_kit.cli.annotate import Exports
from nl2sql_kit.cli.options import AsJson, Gold, Overwrite, Page, TableReader, Tables, Url, new_app, reads_tables
from nl2sql_kit.cli.review_messages import tell_overwritings, tell_pushed
from nl2sql_kit.data.predictions import read_predictions
from nl2sql_kit.errors import UserError
from nl2sql_kit.system.files import write_text
from nl2sql_kit.system.outputs import check_output, record_output
from nl2sql_kit.system.terminal import say, show_json

app = new_app("Measure with people in Label Studio.")

StudyFile = Annotated[Path, Argument(metavar="STUDY", help="The file that `push` wrote.")]
Raters = Annotated[int, Option(min=1, help="How many people should see each task. Each gets a project.")]


@app.command()
@reads_tables
def push(
    reader: TableReader,
    kind: Annotated[Literal["answer", "judge", "compare"], Argument()],
    questions: Gold,
    tables: Tables,
    out: Annotated[Path, Option(help="The study's file. Keep it: it holds what the server must not know.")],
    predictions: Annotated[list[Path] | None, Option(help="One file to judge, or two to compare.")] = None,
    sample: Annotated[int, Option(min=1, help="How many questions to draw.")] = 100,
    seed: int = 1,
    raters: Raters = 1,
    project: Annotated[str | None, Option(help="The project's title. By default it names only the kind.")] = None,
    url: Url = None,
) -> None:
    """Draw a sample and upload it. Running the same command again completes an interrupted upload."""
    from nl2sql_kit.human_eval.design import design_study
    from nl2sql_kit.human_eval.rounds import project_of, rating_tasks
    from nl2sql_kit.human_eval.study import Study
    from nl2sql_kit.label_studio.client import connected

    examples, files = reader.examples(questions, tables, labelled=True), predictions or []
    distinct = len({file.stem for file in files}) == len(files)
    systems = {file.stem if distinct else str(file): read_predictions(file, examples)[0] for file in files}
    study = design_study(kind, project, examples, systems, sample, seed)
    if out.exists():
        stored = Study.read(out)
        if not stored.has_design_of(study):
            raise UserError(f"{out} holds a different study. Choose another --out.")
        study = study.continuing(stored)
    study.project = project or study.project
    with connected(url) as studio:
        study.save(out)  # before the upload: without this file, ratings could not be told apart
        tell_pushed(studio.push(project_of(study, raters=raters), rating_tasks(study)))


@app.command()
def pull(
    path: StudyFile,
    export: Exports = None,
    url: Url = None,
) -> None:
    """Add the ratings made so far to the study's file."""
    from nl2sql_kit.human_eval.rounds import project_of, with_ratings
    from nl2sql_kit.human_eval.study import Study
    from nl2sql_kit.label_studio.client import connected
    from nl2sql_kit.label_studio.tasks import read_exports

    study = Study.read(path)
    if export:
        returned = read_exports(export)
    else:
        with connected(url) as studio:
            returned = studio.export(project_of(study))
            judging = studio.export(project_of(study, judging=True), required=False)
        returned = replace(returned, tasks=[*returned.tasks, *judging.tasks])
    study, overwritings = with_ratings(study, returned)
    study.save(path)
    tell_overwritings(overwritings, returned)
    ratings = [rating for item in study.items for rating in item.ratings]
    say(f"{path} now holds {len(ratings):,} ratings.")
    if waiting := sum(rating.right is None for rating in ratings):
        say(f"{waiting:,} answers do not match gold and need judging: nl2sql-kit human-eval push-judging {path}")


@app.command()
def push_judging(path: StudyFile, raters: Raters = 1, url: Url = None) -> None:
    """Upload the pulled answers that do not match gold, for someone to judge."""
    from nl2sql_kit.human_eval.rounds import judging_tasks, project_of
    from nl2sql_kit.human_eval.study import Study
    from nl2sql_kit.label_studio.client import connected

    study = Study.read(path)
    if not (tasks := judging_tasks(study)):
        say("No pulled answer needs judging.")
        return
    with connected(url) as studio:
        tell_pushed(studio.push(project_of(study, judging=True, raters=raters), tasks))


@app.command()
def report(
    results: Annotated[Path, Argument(help="A study's file, or SQLova's result.tsv.")],
    page: Page = None,
    tsv: Annotated[Path | None, Option(help="Also write the answers in the form of result.tsv.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Report accuracy, agreement, and where people and the automatic metric disagree."""
    from nl2sql_kit.human_eval.report import report_page, show_report
    from nl2sql_kit.human_eval.statistics import summarise_study
    from nl2sql_kit.human_eval.study import Study
    from nl2sql_kit.human_eval.tsv import read_tsv, write_tsv

    for output in filter(None, (page, tsv)):
        check_output("human-eval report", output, overwrite, [results])
    study = read_tsv(results) if results.suffix.lower() in (".tsv", ".txt") else Study.read(results)
    summary = summarise_study(study)
    if tsv:
        write_tsv(tsv, study)
        record_output("human-eval report", tsv)
    if page:
        write_text(page, report_page(summary))
        record_output("human-eval report", page)
    (show_json if as_json else show_report)(summary)
