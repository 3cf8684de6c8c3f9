"""A study's summary for the terminal and as a page."""

from typing import Any

from nl2sql_kit.pages import render
from nl2sql_kit.system.terminal import percent, show, show_table

_CASES_SHOWN = 10
_AGAINST = {
    "both_right": "right for people and the metric",
    "only_people_right": "right for people only",
    "only_metric_right": "right for the metric only",
    "both_wrong": "wrong for both",
}


def _estimates(summary: dict[str, Any]) -> dict[str, dict[str, Any]]:
    found = {"People's answers": summary} if summary["kind"] == "answer" else {}
    for system in summary["systems"]:
        if system["people"]:
            found[f"{system['name']}, judged by people"] = system["people"]
        found[f"{system['name']}, EX on the same questions"] = system["automatic"]
    return found


def _interval(estimate: dict[str, Any]) -> str:
    return " to ".join(map(percent, estimate["interval"]))


def _sentences(summary: dict[str, Any]) -> list[str]:
    lines = [
        f"{summary['answers']:,} ratings of {summary['rated']:,} questions, from a sample of {summary['sampled']:,}."
    ]
    if summary["kind"] != "compare":
        lines.append(f"Right: {summary['correct']:,} of {summary['answers']:,} ({percent(summary['accuracy'])}).")
    if summary["unjudged"]:
        lines.append(f"{summary['unjudged']:,} answers await judging, and count as wrong until then, in agreement too.")
    if preference := summary["preference"]:
        lines.append(
            f"Where only one system was right, it was {summary['systems'][0]['name']} in {preference['correct']:,} of "
            f"{preference['decided']:,} ratings ({percent(preference['accuracy'])}; {_interval(preference)})."
        )
    if agreement := summary["agreement"]:
        alpha = "undefined, as all verdicts are alike" if agreement["alpha"] is None else f"{agreement['alpha']:.2f}"
        lines.append(
            f"On the {agreement['questions']:,} questions rated more than once, raters agree "
            f"{percent(agreement['pairwise'])} of the time. Krippendorff's alpha is {alpha}."
        )
    else:
        lines.append("No question was rated twice, so agreement between raters is unknown.")
    return lines


def _rows(summary: dict[str, Any]) -> list[tuple[str, str, str]]:
    return [(label, percent(each["accuracy"]), _interval(each)) for label, each in _estimates(summary).items()]


def show_report(summary: dict[str, Any]) -> None:
    for line in _sentences(summary):
        show(line)
    show("")
    show_table(["", "accuracy", "95% interval"], _rows(summary))
    show("")
    show_table(
        ["verdicts", ""], [(label, f"{summary['people_against_metric'][key]:,}") for key, label in _AGAINST.items()]
    )
    if cases := summary["disagreements"][:_CASES_SHOWN]:
        show("")
        show(f"Where people and the metric disagree ({len(cases)} of {len(summary['disagreements']):,}):")
        rows = [
            (each["question"], each["answer"], each["gold"], "right" if each["people"] else "wrong") for each in cases
        ]
        show_table(["question", "answer", "gold", "people say"], rows)


def report_page(summary: dict[str, Any]) -> str:
    from nl2sql_kit.pages.charts import Estimate, bar_chart, interval_chart  # slow to import

    estimates = [Estimate(label, each["accuracy"], *each["interval"]) for label, each in _estimates(summary).items()]
    counts = {label: summary["people_against_metric"][key] for key, label in _AGAINST.items()}
    return render(
        "human_eval.html",
        summary=summary,
        sentences=_sentences(summary),
        rows=_rows(summary),
        accuracy_chart=interval_chart(estimates, "accuracy in %, with its 95% interval"),
        metric_chart=bar_chart(counts, "verdicts"),
    )
