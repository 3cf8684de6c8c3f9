"""Running whatever a study still lacks, then reporting on it."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from nl2sql_kit.errors import UserError
from nl2sql_kit.evaluation.comparison import Comparison, Outcome, compare_variants
from nl2sql_kit.studies.cluster import Cluster
from nl2sql_kit.studies.plan import BASE, Plan, Split, Trial, plan_study
from nl2sql_kit.studies.report import write_reports
from nl2sql_kit.studies.trials import edited_since, is_finished, read_outcome, run_trials, stored_code
from nl2sql_kit.system.terminal import say, show_table
from nl2sql_kit.training.corpus import corpus_key

_MODULES_NAMED = 8


class StudyResult(NamedTuple):
    comparison: Comparison | None  # None after a dry run, or if every trial failed
    failed: list[str]


def run_study(
    path: Path,
    folder: Path,
    overrides: dict[str, Any],
    cluster: Cluster | None = None,
    *,
    split: Split | None = None,
    dry_run: bool = False,
) -> StudyResult:
    if folder.is_file() or (folder.exists() and any(folder.iterdir()) and not (folder / "trials").is_dir()):
        raise UserError(f"{folder} holds other files. Choose another folder with --out.")
    plan = plan_study(path, overrides, split)
    waiting: dict[str, dict[str, Trial]] = {}
    for trial in plan.trials:
        if not is_finished(folder, trial):
            waiting.setdefault(trial.training, {}).setdefault(trial.key, trial)
    groups = [list(trials.values()) for trials in waiting.values()]
    say(f"{len(plan.trials)} trials; {sum(map(len, groups))} to run, from {len(groups)} trainings.")
    _tell_of_code(folder, plan)
    if dry_run:
        rows = [(each.variant, each.config.seed, each.training, is_finished(folder, each)) for each in plan.trials]
        show_table(["variant", "seed", "training", "finished"], rows)
        return StudyResult(None, [])

    (folder / "trials").mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".lock", blocking=False):
            failures = cluster.run(folder, groups) if cluster and groups else _run_here(folder, groups, plan)
    except Timeout:
        raise UserError(f"another process is running the study in {folder}. Wait for it, or stop it.") from None
    return _report(folder, plan, failures)


def _run_here(folder: Path, groups: list[list[Trial]], plan: Plan) -> dict[str, str]:
    failures: dict[str, str] = {}
    for number, trials in enumerate(groups, start=1):
        say(
            f"[{number}/{len(groups)}] seed {trials[0].config.seed}: {', '.join(each.variant for each in trials)}",
            "bold",
        )
        failures |= run_trials(folder, trials, plan.corpora[corpus_key(trials[0].config)])
    return failures


def _tell_of_code(folder: Path, plan: Plan) -> None:
    if edited := sorted({name for trial in plan.trials for name in edited_since(folder, trial)}):
        say(f"Trials run again because their code has changed: {', '.join(edited[:_MODULES_NAMED])}", "yellow")
    if any(is_finished(folder, trial) and not stored_code(folder, trial) for trial in plan.trials):
        say("Some trials are from release 0.1.0, which recorded no code. After an edit, use a new --out.", "yellow")


def _report(folder: Path, plan: Plan, failures: dict[str, str]) -> StudyResult:
    outcomes: dict[str, list[Outcome]] = {}
    failed, comparison, (split, examples, _) = [], None, plan.scored
    for trial in plan.trials:
        if is_finished(folder, trial):
            outcomes.setdefault(trial.variant, []).append(read_outcome(folder, trial, examples))
        else:
            failed.append(f"{trial.variant}, seed {trial.config.seed}: {failures[trial.key]}")
    if outcomes:
        comparison = replace(compare_variants(examples, outcomes, BASE, plan.against), failed=failed, split=split)
        reports = folder if split == "dev" else folder / split
        write_reports(reports, comparison)
        say(f"The report is {reports / 'report.html'}, with Markdown, LaTeX, CSV and JSON beside it.")
    for failure in failed:
        say(f"failed: {failure}", "red")
    if failed:
        say(f"Tracebacks are in {folder / 'trials'}. Running the study again retries these trials alone.")
    return StudyResult(comparison, failed)
