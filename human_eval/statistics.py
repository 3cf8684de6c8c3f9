"""What a study found."""

from collections import Counter
from collections.abc import Hashable, Sequence
from typing import Any

from nl2sql_kit.errors import UserError
from nl2sql_kit.evaluation.intervals import wilson
from nl2sql_kit.human_eval.answers import matches_gold
from nl2sql_kit.human_eval.study import Item, Rating, Study
from nl2sql_kit.label_studio.outcomes import answer_text

_CASES = {  # by whether people, and whether the metric, say right
    (True, True): "both_right",
    (True, False): "only_people_right",
    (False, True): "only_metric_right",
    (False, False): "both_wrong",
}


def summarise_study(study: Study) -> dict[str, Any]:
    rated = [item for item in study.items if item.ratings]
    if not rated:
        raise UserError("the study has no ratings yet. Run `nl2sql-kit human-eval pull` once people have rated.")
    ratings = [(item, rating) for item in rated for rating in item.ratings]
    judges_systems = study.kind != "answer"

    def people(index: int) -> dict[str, Any]:
        return _estimate([_is_right(rating, index) for _, rating in ratings], len(rated))

    summary: dict[str, Any] = {
        "kind": study.kind,
        "sampled": len(study.items),
        "rated": len(rated),
        "answers": len(ratings),
        "raters": len({rating.rater for _, rating in ratings if rating.rater}) or None,
        "unjudged": sum(rating.right is None for _, rating in ratings),
        **people(0),
        "systems": [
            {
                "name": name,
                "automatic": _estimate([item.outputs[index].automatic for item in rated], len(rated)),
                "people": people(index) if judges_systems else None,
            }
            for index, name in enumerate(study.systems)
        ],
        "agreement": agreement([[tuple(each.right or [False]) for each in item.ratings] for item in rated]),
        "preference": _preference(rated) if study.kind == "compare" else None,
    }
    return summary | _against_the_metric(study, ratings)


def _is_right(rating: Rating, index: int) -> bool:
    return rating.right is not None and rating.right[index]  # an answer counts as wrong until it is judged


def _estimate(verdicts: Sequence[bool], questions: int) -> dict[str, Any]:
    # Ratings of one question are not independent, so the interval counts questions.
    share = sum(verdicts) / len(verdicts)
    return {"correct": sum(verdicts), "accuracy": share, "interval": wilson(share, questions)}


def _preference(items: Sequence[Item]) -> dict[str, Any] | None:
    """How often the first system was the right one, where exactly one was."""
    decided = [
        [each.right[0] for each in item.ratings if each.right and each.right[0] != each.right[1]] for item in items
    ]
    verdicts = [verdict for verdicts in decided for verdict in verdicts]
    return _estimate(verdicts, sum(map(bool, decided))) | {"decided": len(verdicts)} if verdicts else None


def agreement(verdicts: Sequence[Sequence[Hashable]]) -> dict[str, Any] | None:
    """Pairwise agreement and Krippendorff's alpha for nominal data, over the questions rated more than once."""
    units = [Counter(unit) for unit in verdicts if len(unit) > 1]
    if not units:
        return None
    overall = sum(units, Counter[Hashable]())
    total = overall.total()
    observed = (
        sum((unit.total() ** 2 - sum(n**2 for n in unit.values())) / (unit.total() - 1) for unit in units) / total
    )
    expected = (total**2 - sum(n**2 for n in overall.values())) / (total * (total - 1))
    return {"questions": len(units), "pairwise": 1 - observed, "alpha": 1 - observed / expected if expected else None}


def _against_the_metric(study: Study, ratings: Sequence[tuple[Item, Rating]]) -> dict[str, Any]:
    counts = dict.fromkeys(_CASES.values(), 0)
    disagreements = []
    for item, rating in ratings:
        for index, right in enumerate(rating.right or ()):
            if study.kind == "answer":
                who, shown, automatic = "a person", rating.response, matches_gold(rating.response, item.gold)
            else:
                output = item.outputs[index]
                who, shown, automatic = study.systems[index], f"{output.answer} ← {output.sql}", output.automatic
            counts[_CASES[right, automatic]] += 1
            if right != automatic:
                case = {"question": item.question, "by": who, "answer": shown, "gold": answer_text(item.gold)}
                disagreements.append(case | {"people": right, "automatic": automatic})
    return {"people_against_metric": counts, "disagreements": disagreements}
