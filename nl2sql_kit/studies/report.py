"""A comparison as tables: for the terminal, Markdown, LaTeX, CSV and a page."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from nl2sql_kit.pages import render
from nl2sql_kit.sql.query import SLOTS
from nl2sql_kit.system.files import write_csv, write_json, write_text
from nl2sql_kit.system.terminal import show, show_table

Comparison = dict[str, Any]

LEGEND = (
    "Percentages: the mean ± the standard deviation over seeds. Differences are paired, with a 95% bootstrap interval "
    "that resamples tables. A star means that the interval excludes zero and every seed agrees."
)
_SLOT_TITLES = ["select", "aggregate", "number", "column", "operator", "value"]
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
    variants = comparison["variants"]

    def per_slot(title: str, field: str, style: str) -> Grid:
        rows = [[each["name"], *(f"{100 * each[field][slot]:{style}}" for slot in SLOTS)] for each in variants]
        return Grid(title, ["variant", *_SLOT_TITLES], rows)

    scores = [
        [
            _label(each, comparison),
            *(
                text
                for metric in ("lf", "ex")
                for text in (_score(each[metric]), _difference(each[metric]["difference"]))
            ),
        ]
        for each in variants
    ]
    found = [
        Grid(f"Accuracy on {comparison['examples']:,} questions", ["variant", "LF", "Δ LF", "EX", "Δ EX"], scores),
        per_slot("Accuracy per slot", "slots", ".1f"),
        per_slot("LF gained if one slot were always right", "gain_if_right", "+.1f"),
    ]
    costs = [
        [
            each["name"],
            str(len(each["seeds"])),
            f"{each['parameters'] / 1e6:.1f}M",
            f"{each['training_seconds'] / 60:.1f}",
            f"{comparison['examples'] / each['prediction_seconds']:.0f}",
        ]
        for each in variants
        if each["parameters"]
    ]
    return found + [
        Grid("Cost", ["variant", "seeds", "parameters", "training, minutes", "questions per second"], costs)
    ] * bool(costs)


def _label(variant: dict[str, Any], comparison: Comparison) -> str:
    is_usual = variant["against"] in (None, comparison["variants"][0]["name"])
    return str(variant["name"]) if is_usual else f"{variant['name']} (against {variant['against']})"


def _score(metric: dict[str, Any]) -> str:
    return f"{100 * metric['mean']:.1f}" + ("" if metric["spread"] is None else f" ± {100 * metric['spread']:.1f}")


def _difference(difference: dict[str, Any] | None) -> str:
    if difference is None:
        return ""
    low, high = difference["interval"]
    return f"{100 * difference['mean']:+.1f} [{100 * low:+.1f}, {100 * high:+.1f}]" + "*" * difference["supported"]


def show_comparison(comparison: Comparison) -> None:
    for grid in grids(comparison):
        show(grid.title, "bold")
        show_table(grid.header, grid.rows)
        show("")
    show(LEGEND, "dim")


def write_reports(folder: Path, comparison: Comparison) -> None:
    from nl2sql_kit.pages.charts import Estimate, interval_chart  # slow to import

    def chart(metric: str) -> str:
        estimates = []
        for each in comparison["variants"]:
            if difference := each[metric]["difference"]:
                low, high = difference["interval"]
                estimates.append(
                    Estimate(_label(each, comparison), difference["mean"], low, high, difference["supported"])
                )
        return (
            interval_chart(estimates, f"difference in {metric.upper()}, in points", zero_line=True) if estimates else ""
        )

    tables, charts = grids(comparison), {metric: svg for metric in ("lf", "ex") if (svg := chart(metric))}
    failed = "".join(f"\nFailed: {_markdown_text(failure)}\n" for failure in comparison["failed"])
    write_json(folder / "report.json", comparison)
    write_text(folder / "report.md", "".join(map(_markdown, tables)) + f"{LEGEND}\n{failed}")
    write_text(folder / "report.tex", "% Needs \\usepackage{booktabs}.\n" + "".join(map(_latex, tables)))
    write_csv(folder / "report.csv", list(map(_flat, comparison["variants"])))
    write_text(
        folder / "report.html",
        render("comparison.html", comparison=comparison, grids=tables, charts=charts, legend=LEGEND),
    )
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


def _flat(variant: dict[str, Any]) -> dict[str, Any]:
    row = {"variant": variant["name"], "seeds": len(variant["seeds"]), "against": variant["against"]}
    for metric in ("lf", "ex"):
        difference = variant[metric]["difference"] or {}
        low, high = difference.get("interval", (None, None))
        values = {
            "mean": variant[metric]["mean"],
            "spread": variant[metric]["spread"],
            "difference": difference.get("mean"),
        }
        row |= {f"{metric}_{name}": value for name, value in (values | {"low": low, "high": high}).items()}
    row |= variant["slots"] | {f"gain_{slot}": gain for slot, gain in variant["gain_if_right"].items()}
    return row | {field: variant[field] for field in ("parameters", "training_seconds", "prediction_seconds")}
