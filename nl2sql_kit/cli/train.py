"""Commands that train."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from nl2sql_kit import api
from nl2sql_kit.cli.options import AsJson, Overwrite, RunFolder, Settings
from nl2sql_kit.pretrained import locate_run
from nl2sql_kit.recipes import RECIPES, recipe_text
from nl2sql_kit.system.files import refuse_existing, write_text
from nl2sql_kit.system.terminal import say, show, show_json


def init(
    recipe: Annotated[str, Argument(help=f"One of: {', '.join(RECIPES)}.")] = "sample",
    out: Annotated[Path | None, Option(help="By default config.json, or study.json for a study.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a recipe as a config file to edit."""
    text, out = recipe_text(recipe), out or Path("study.json" if recipe == "study" else "config.json")
    refuse_existing(out, overwrite)
    write_text(out, text)
    command = {"study": f"ablate {out}", "adapt": f"train {out} --from RUN --add REVIEWED"}.get(recipe, f"train {out}")
    if recipe == "general":
        say("It needs Spider's folder beside it, as spider: https://yale-lily.github.io/spider")
    if recipe == "sqlova-tuned":
        say("It starts from runs/headers beside it, which the recipe `headers` trains.")
    say(f"Wrote {out}. Next: nl2sql-kit {command}")


def train(
    config: Path,
    out: Annotated[Path | None, Option(help="The run folder. By default runs/ and the config's name.")] = None,
    settings: Settings = None,
    resume: Annotated[bool, Option("--resume", help="Continue the run in --out from its last checkpoint.")] = False,
    start_from: Annotated[Path | None, Option("--from", help="Start from this run's weights.")] = None,
    add: Annotated[list[Path] | None, Option(help="Also train on this folder, as `annotate pull` writes it.")] = None,
) -> None:
    """Train a model, and score it on dev after each epoch."""
    from nl2sql_kit.config.loading import parse_overrides

    out, overrides = out or Path("runs", config.stem), parse_overrides(settings or ())
    try:
        run = api.train(config, out, settings=overrides, resume=resume, start_from=start_from, add=add or ())
    except KeyboardInterrupt:
        say("Stopped. The same command with --resume goes on from the last checkpoint.")
        raise

    from nl2sql_kit.training import is_main_process

    if is_main_process():
        show(str(run.folder))


def snapshot(run: RunFolder, out: Annotated[Path, Option(help="A new folder.")]) -> None:
    """Copy an unfinished run's latest weights into a run that can predict."""
    from nl2sql_kit import training
    from nl2sql_kit.model.runs import Run

    say(f"Took the weights after {training.snapshot(Run(run), out):,} updates.")
    show(str(out))


def pack(run: RunFolder, out: Annotated[Path, Option(help="A new folder.")]) -> None:
    """Copy a run with its weights in eight bits, a quarter of the size."""
    from nl2sql_kit.model import packing
    from nl2sql_kit.model.runs import Run

    packing.pack(Run(run), out)
    show(str(out))


def ablate(
    study: Path,
    out: Annotated[Path | None, Option(help="The study's folder. By default studies/ and the file's name.")] = None,
    settings: Settings = None,
    split: Annotated[Literal["dev", "test"] | None, Option(help="What to score. By default the study's.")] = None,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Send trials to this Ray cluster.")] = None,
    cpus: Annotated[int, Option(min=1, help="CPUs for each trial on Ray.")] = 2,
    gpus: Annotated[float, Option(min=0, help="GPUs for each trial on Ray.")] = 0,
    dry_run: Annotated[bool, Option("--dry-run", help="Check every trial and list them, then stop.")] = False,
) -> None:
    """Run an ablation study, or go on with it, and write its report."""
    from nl2sql_kit.config.loading import parse_overrides
    from nl2sql_kit.studies.cluster import Cluster
    from nl2sql_kit.studies.report import show_comparison
    from nl2sql_kit.studies.runner import run_study

    folder, cluster = out or Path("studies", study.stem), Cluster(ray, cpus, gpus) if ray else None
    result = run_study(study, folder, parse_overrides(settings or ()), cluster, split=split, dry_run=dry_run)
    if result.comparison:
        show_comparison(result.comparison)
    if result.failed:
        raise typer.Exit(1)


def benchmark(
    parts: Annotated[
        list[str] | None, Argument(help="sqlova, training, lstm, commands, tables, predict, scaling, ask, push.")
    ] = None,
    run: Annotated[Path | None, Option(help="A run of the fast recipe, for predict, scaling, ask and push.")] = None,
    data: Annotated[Path | None, Option(help="WikiSQL's folder. By default it is downloaded.")] = None,
    as_json: AsJson = False,
) -> None:
    """Measure speed and memory beside plain baselines. Run it on an idle machine."""
    from nl2sql_kit.evaluation.speed import run_benchmarks, show_results

    results = run_benchmarks(parts, run and locate_run(run), data)
    (show_json if as_json else show_results)(results)
