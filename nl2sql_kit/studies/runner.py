"""Running whatever a study still lacks, then reporting on it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from nl2sql_kit.errors import UserError
from nl2sql_kit.evaluation.comparison import Outcome, compare_variants
from nl2sql_kit.studies.cluster import Cluster
from nl2sql_kit.studies.plan import BASE, Plan, Trial, plan_study
from nl2sql_kit.studies.report import show_comparison, write_reports
from nl2sql_kit.studies.trials import read_outcome, result_path, run_trials
from nl2sql_kit.system.terminal import say, show_table
from nl2sql_kit.training.corpus import corpus_key


def run_study(path: Path, folder: Path, overrides: dict[str, Any], cluster: Cluster | None, *, dry_run: bool) -> bool:
    """True if no trial failed."""
    if folder.exists() and any(folder.iterdir()) and not (folder / "trials").is_dir():
        raise UserError(f"{folder} holds other files. Choose another folder with --out.")
    plan = plan_study(path, overrides)
    waiting: dict[str, dict[str, Trial]] = {}
    for trial in plan.trials:
        if not result_path(folder, trial).exists():
            waiting.setdefault(trial.training, {}).setdefault(trial.key, trial)
    groups = [list(trials.values()) for trials in waiting.values()]
    say(f"{len(plan.trials)} trials; {sum(map(len, groups))} to run, from {len(groups)} trainings.")
    if dry_run:
        rows = [
            (each.variant, each.config.seed, each.training, result_path(folder, each).exists()) for each in plan.trials
        ]
        show_table(["variant", "seed", "training", "finished"], rows)
        return True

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


def _report(folder: Path, plan: Plan, failures: dict[str, str]) -> bool:
    outcomes: dict[str, list[Outcome]] = {}
    failed = []
    for trial in plan.trials:
        if result_path(folder, trial).exists():
            outcomes.setdefault(trial.variant, []).append(read_outcome(folder, trial, plan.dev))
        else:
            failed.append(f"{trial.variant}, seed {trial.config.seed}: {failures[trial.key]}")
    if outcomes:
        comparison = replace(compare_variants(plan.dev, outcomes, BASE, plan.against), failed=failed)
        write_reports(folder, comparison)
        show_comparison(comparison)
        say(f"The report is {folder / 'report.html'}, with Markdown, LaTeX, CSV and JSON beside it.")
    for failure in failed:
        say(f"failed: {failure}", "red")
    if failed:
        say(f"Tracebacks are in {folder / 'trials'}. Running the study again retries these trials alone.")
    return not failed
