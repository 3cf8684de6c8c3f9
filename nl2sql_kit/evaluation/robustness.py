"""How a model holds up when tables and questions are less tidy than WikiSQL's, and how honest its confidence is."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import Any

import numpy as np

from nl2sql_kit.data import perturbations
from nl2sql_kit.data.example import Example
from nl2sql_kit.evaluation.verdicts import judge_all
from nl2sql_kit.model.predictor import Predictor
from nl2sql_kit.system.terminal import progress_bar

_BINS = 15


def _first_value_absent(example: Example, random: Random) -> Example | None:
    indexes = perturbations.text_equalities(example)
    return perturbations.without_rows_of(example, indexes[0]) if indexes else None


TESTS: dict[str, perturbations.Perturbation] = {
    "value absent": _first_value_absent,
    "value misspelled": perturbations.value_misspelled,
    "value partial": perturbations.value_partial,
    "columns shuffled": perturbations.columns_shuffled,
    "distractor columns": perturbations.distractor_columns,
    "lower case, no punctuation": perturbations.lower_case,
}


def robustness(predictor: Predictor, examples: Sequence[Example]) -> dict[str, Any]:
    """For each perturbation, WHERE and LF accuracy before and after, on the questions to which it applies."""
    with progress_bar() as bar:
        task = bar.add_task("unchanged", total=1 + len(TESTS))
        predictions = predictor.predict(examples)
        before = judge_all(examples, [each.query for each in predictions])
        results = {}
        for name, perturb in TESTS.items():
            bar.update(task, advance=1, description=name)
            random = Random(name)
            # Gold SQL text would no longer fit a changed table, so its parsed query stands alone.
            parsed = {
                index: replace(each, statement=None, database=None) for index, each in enumerate(examples) if each.query
            }
            changed = {index: new for index, example in parsed.items() if (new := perturb(example, random))}
            new_examples = list(changed.values())
            after = judge_all(new_examples, [each.query for each in predictor.predict(new_examples)])
            results[name] = {"questions": len(changed)} | {
                f"{field}_{moment}": float(np.mean([getattr(verdict, field) for verdict in verdicts]))
                if changed
                else None
                for field in ("where", "lf")
                for moment, verdicts in (("before", [before[index] for index in changed]), ("after", after))
            }
    confidence = calibration([each.confidence for each in predictions], [verdict.ex for verdict in before])
    return {"examples": len(examples), "perturbations": results, **confidence}


def calibration(confidences: Sequence[float], right: Sequence[bool]) -> dict[str, Any]:
    """The expected calibration error over equal-width bins, and accuracy among the most confident shares."""
    stated, found = np.array(confidences), np.array(right, dtype=float)
    bins = np.minimum((stated * _BINS).astype(int), _BINS - 1)
    ranked = found[np.argsort(-stated, kind="stable")]
    return {
        "calibration_error": float(np.abs(np.bincount(bins, weights=stated - found)).sum() / len(found)),
        "ex_by_coverage": {
            f"{step / 20:.2f}": float(ranked[: max(1, len(ranked) * step // 20)].mean()) for step in range(1, 21)
        },
    }
