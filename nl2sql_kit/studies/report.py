"""A comparison as tables: for the terminal, Markdown, LaTeX, CSV and a page."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from nl2sql_kit.evaluation.comparison import Comparison, Metric, Variant
from nl2sql_kit.pages import render
from nl2sql_kit.slots import SLOTS
from nl2sql_kit.system.files import write_csv, write_json, write_text
from nl2sql_kit.system.terminal import show, show_table

_LEGEND = (
    "Percentages: the mean ± the standard deviation over seeds. Differences are paired, with a 95% bootstrap interval "
    "that resamples tables. A star means that the interval excludes zero and every seed agrees. Slots are scored in "
    "the decoder's query. EX is by the {} rules."
)
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "Δ": r"$\Delta$",
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # after a line break these would be its arguments
}


class Grid(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def grids(comparison: Comparison) -> list[Grid]:
    variants = comparison.variants

    def per_slot(title: str, shares: list[dict[str, float]], style: str) -> Grid:
        slots = [slot for slot in SLOTS if any(slot in each for each in shares)]
        rows = [
            [variant.name, *(f"{100 * each[slot]:{style}}" if slot in each else "" for slot in slots)]
            for variant, each in zip(variants, shares, strict=True)
        ]
        return Grid(title, ["variant", *(SLOTS[slot].title or slot for slot in slots)], rows)

    scores = [[_label(each, comparison), *_metric_cells(each.lf), *_metric_cells(each.ex)] for each in variants]
    found = [
        Grid(f"Accuracy on {comparison.examples:,} questions", ["variant", "LF", "Δ LF", "EX", "Δ EX"], scores),
        per_slot("Accuracy per slot", [each.slots for each in variants], ".1f"),
        per_slot("LF gained if one slot were always right", [each.gain_if_right for each in variants], "+.1f"),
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
        found.append(
            Grid("Cost", ["variant", "seeds", "parameters", "training, minutes", "questions per second"], costs)
        )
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
        show_table(grid.header, grid.rows)
        show("")
    for warning in _warnings(comparison):
        show(warning, "yellow")
    show(_LEGEND.format(comparison.execution_rules), "dim")


def _chart(comparison: Comparison, metric: str) -> str:
    from nl2sql_kit.pages.charts import Estimate, interval_chart  # slow to import

    estimates = [
        Estimate(_label(each, comparison), found.mean, found.interval[0], found.interval[1], found.supported)
        for each in comparison.variants
        if (found := getattr(each, metric).difference)
    ]
    return interval_chart(estimates, f"difference in {metric.upper()}, in points", zero_line=True) if estimates else ""


def write_reports(folder: Path, comparison: Comparison) -> None:
    tables, legend = grids(comparison), _LEGEND.format(comparison.execution_rules)
    charts = {metric: svg for metric in ("lf", "ex") if (svg := _chart(comparison, metric))}
    warnings = [*(f"Failed: {failure}" for failure in comparison.failed), *_warnings(comparison)]
    notes = "".join(f"\n{_markdown_text(warning)}\n" for warning in warnings)
    write_json(folder / "report.json", asdict(comparison))
    write_text(folder / "report.md", "".join(map(_markdown, tables)) + f"{legend}\n{notes}")
    write_text(folder / "report.tex", "% Needs \\usepackage{booktabs}.\n" + "".join(map(_latex, tables)))
    write_csv(folder / "report.csv", list(map(_flat, comparison.variants)))
    page = render(
        "comparison.html", comparison=comparison, grids=tables, charts=charts, legend=legend, warnings=warnings
    )
    write_text(folder / "report.html", page)
    for metric, svg in charts.items():
        write_text(folder / f"{metric}.svg", svg)


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`|<>&$]|(?<!\])\*|\B_|_\B|(?<=\])\(", r"\\\g<0>", " ".join(text.split()))


def _markdown(grid: Grid) -> str:
    lines = [grid.header, ["---", *["---:"] * (len(grid.header) - 1)], *grid.rows]
    return f"### {grid.title}\n\n" + "".join(f"| {' | '.join(map(_markdown_text, line))} |\n" for line in lines) + "\n"


def _latex(grid: Grid) -> str:
    header, *rows = (
        " & ".join(" ".join(cell.split()).translate(str.maketrans(_LATEX)) for cell in line) + " \\\\\n"
        for line in (grid.header, *grid.rows)
    )
    return (
        f"\\begin{{table}}\n\\centering\n\\caption{{{grid.title}}}\n"
        f"\\begin{{tabular}}{{l{'r' * (len(grid.header) - 1)}}}\n"
        f"\\toprule\n{header}\\midrule\n{''.join(rows)}\\bottomrule\n\\end{{tabular}}\n\\end{{table}}\n"
    )


def _flat(variant: Variant) -> dict[str, Any]:
    row: dict[str, Any] = {"variant": variant.name, "seeds": len(variant.seeds), "against": variant.against}
    for name, metric in (("lf", variant.lf), ("ex", variant.ex)):
        difference = metric.difference
        mean, low, high = (difference.mean, *difference.interval) if difference else (None, None, None)
        values = {"mean": metric.mean, "spread": metric.spread, "difference": mean, "low": low, "high": high}
        row |= {f"{name}_{key}": value for key, value in values.items()}
    row |= variant.slots | {f"gain_{slot}": gain for slot, gain in variant.gain_if_right.items()}
    fields = ("parameters", "training_seconds", "prediction_seconds", "invalid_predictions")
    return row | {field: getattr(variant, field) for field in fields}
