"""A comparison as tables: for the terminal, Markdown, LaTeX, CSV and a page."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from nl2sql_kit.evaluation.comparison import Comparison, Metric, Variant
from nl2sql_kit.pages import render
from nl2sql_kit.slots import SLOTS
from nl2sql_kit.studies.grid import Grid
from nl2sql_kit.studies.latex import latex_document
from nl2sql_kit.system.files import write_csv, write_json, write_text
from nl2sql_kit.system.terminal import results, show, show_table

REPORT_FILES = ("report.json", "report.md", "report.tex", "report.csv", "report.html", "lf.svg", "ex.svg")

_LEGEND = (
    "Percentages: the mean ± the standard deviation over seeds. LF: the query is the gold one. EX: its result is, by "
    "the {} rules. Differences are paired, with a 95% bootstrap interval that resamples tables and, if they are few, "
    "questions too. A star means that the interval excludes zero and every seed agrees."
)


def grids(comparison: Comparison) -> list[Grid]:
    variants = comparison.variants

    def per_slot(title: str, legend: str, shares: list[dict[str, float]], style: str) -> Grid:
        slots = [slot for slot in SLOTS if any(slot in each for each in shares)]
        rows = [
            [variant.name, *(f"{100 * each[slot]:{style}}" if slot in each else "" for slot in slots)]
            for variant, each in zip(variants, shares, strict=True)
        ]
        return Grid(title, ["variant", *(SLOTS[slot].title or slot for slot in slots)], rows, legend)

    scores = [[_label(each, comparison), *_metric_cells(each.lf), *_metric_cells(each.ex)] for each in variants]
    sliced = [
        [name, f"{first.examples:,}", *(f"{100 * (1 - each.slices[name].ex):.1f}" for each in variants)]
        for name, first in variants[0].slices.items()
    ]
    questions = f"{comparison.split} questions".strip()
    found = [
        Grid(
            f"Accuracy on {comparison.examples:,} {questions}",
            ["variant", "LF", "Δ LF", "EX", "Δ EX"],
            scores,
            _LEGEND.format(comparison.execution_rules),
        ),
        per_slot(
            "Accuracy per slot, after decoding",
            "Percentages. A slot is scored in the decoder's final query, not by its head's own first choice.",
            [each.slots for each in variants],
            ".1f",
        ),
        per_slot(
            "LF gained if one slot were always right",
            "The percentage of questions in which that slot alone is wrong.",
            [each.gain_if_right for each in variants],
            "+.1f",
        ),
        Grid(
            "Errors by slice",
            ["the gold query", "questions", *(each.name for each in variants)],
            sliced,
            "The percentage of wrong results, by number of conditions, clause, and type of column. Slices overlap.",
        ),
    ]
    costs = [
        [
            each.name,
            str(len(each.seeds)),
            f"{each.parameters / 1e6:.1f}M",
            f"{(each.training_seconds or 0) / 60:.1f}",
            f"{comparison.examples / each.prediction_seconds:.0f}",
        ]
        for each in variants
        if each.parameters and each.prediction_seconds
    ]
    if costs:
        header = ["variant", "seeds", "parameters", "training, minutes", "questions per second"]
        found.append(Grid("Cost", header, costs, "Means over seeds. Training includes features and dev scoring."))
    return found


def _label(variant: Variant, comparison: Comparison) -> str:
    is_usual = variant.against in (None, comparison.variants[0].name)
    return variant.name if is_usual else f"{variant.name} (against {variant.against})"


def _metric_cells(metric: Metric) -> tuple[str, str]:
    score = f"{100 * metric.mean:.1f}"
    if metric.spread is not None:
        score += f" ± {100 * metric.spread:.1f}"
    if metric.difference is None:
        return score, ""
    low, high = metric.difference.interval
    star = "*" if metric.difference.supported else ""
    return score, f"{100 * metric.difference.mean:+.1f} [{100 * low:+.1f}, {100 * high:+.1f}]{star}"


def _warnings(comparison: Comparison) -> list[str]:
    return [f"{variant.name}: {line}" for variant in comparison.variants for line in variant.problems]


def show_comparison(comparison: Comparison) -> None:
    for grid in grids(comparison):
        show(grid.title, "bold")
        for part in grid.parts(results.width):
            show_table(part.header, part.rows)
        show(grid.legend, "dim")
        show("")
    for warning in _warnings(comparison):
        show(warning, "yellow")


def _chart(comparison: Comparison, metric: str) -> str:
    from nl2sql_kit.pages.charts import Estimate, interval_chart  # slow to import

    estimates = [
        Estimate(_label(each, comparison), found.mean, found.interval[0], found.interval[1], found.supported)
        for each in comparison.variants
        if (found := getattr(each, metric).difference)
    ]
    return interval_chart(estimates, f"difference in {metric.upper()}, in points", zero_line=True) if estimates else ""


def write_reports(folder: Path, comparison: Comparison) -> list[Path]:
    """Returns the files that were written."""
    tables = grids(comparison)
    charts = {metric: svg for metric in ("lf", "ex") if (svg := _chart(comparison, metric))}
    warnings = [*(f"Failed: {failure}" for failure in comparison.failed), *_warnings(comparison)]
    notes = "".join(f"\n{_markdown_text(warning)}\n" for warning in warnings)
    write_json(folder / "report.json", asdict(comparison))
    write_text(folder / "report.md", "".join(map(_markdown, tables)) + notes)
    write_text(folder / "report.tex", latex_document(tables))
    write_csv(folder / "report.csv", list(map(variant_row, comparison.variants)))
    page = render("comparison.html", comparison=comparison, grids=tables, charts=charts, warnings=warnings)
    write_text(folder / "report.html", page)
    for metric, svg in charts.items():
        write_text(folder / f"{metric}.svg", svg)
    return [folder / name for name in REPORT_FILES if name.startswith("report") or Path(name).stem in charts]


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`|<>&$]|(?<!\])\*|\B_|_\B|(?<=\])\(", r"\\\g<0>", " ".join(text.split()))


def _markdown(grid: Grid) -> str:
    lines = [grid.header, ["---", *["---:"] * (len(grid.header) - 1)], *grid.rows]
    table = "".join(f"| {' | '.join(map(_markdown_text, line))} |\n" for line in lines)
    return f"### {grid.title}\n\n{table}\n{grid.legend}\n\n"


def variant_row(variant: Variant) -> dict[str, Any]:
    row: dict[str, Any] = {"variant": variant.name, "seeds": len(variant.seeds), "against": variant.against}
    for name, metric in (("lf", variant.lf), ("ex", variant.ex)):
        difference = metric.difference
        mean, low, high = (difference.mean, *difference.interval) if difference else (None, None, None)
        values = {"mean": metric.mean, "spread": metric.spread, "difference": mean, "low": low, "high": high}
        row |= {f"{name}_{key}": value for key, value in values.items()}
    row |= variant.slots | {f"gain_{slot}": gain for slot, gain in variant.gain_if_right.items()}
    fields = ("parameters", "training_seconds", "prediction_seconds", "invalid_predictions")
    return row | {field: getattr(variant, field) for field in fields}
