"""Recognising questions that one column, one aggregate and ANDed conditions cannot answer."""

import re
from itertools import pairwise

from nl2sql_kit.asking.answer import Clause, Declined
from nl2sql_kit.asking.cues import AVERAGE, RATE_TERMS, SUPERLATIVE, is_aggregated
from nl2sql_kit.asking.quantities import Quantity, has_compound_number, has_mixed_units, without_cues
from nl2sql_kit.asking.wording import Wording
from nl2sql_kit.tables.mentions import header_terms
from nl2sql_kit.text.spans import blanked

_ORDINAL = r"(?:second|third|fourth|fifth|next|\d+(?:nd|rd|th))"
_FEW = r"(?:\d+|two|three|four|five|ten)"
_BEYOND = {
    "grouping": r"\b(?:per|each|grouped|group by|broken down|breakdown|respectively|(?:for|in|of|by) every)\b",
    "a ranking": rf"\b(?:{_ORDINAL}[- ](?:\w+est|most|least|best|worst|last)|(?:top|bottom|first|last) {_FEW}"
    rf"|(?:the|which|what) {_FEW} (?:\S+ )?(?:\w+est|most|least|best|worst)|runner-up)\b"
    r"|\bthe (?:first(?! quarter| half)|last)\b|\b(?:first|last)[ ?.]*$"
    r"|\b(?:fast|slow|rich|poor|busi|strong|weak|near|clos|f[au]rth|hott|cold|deep|wid)est\b",
    "sorting": r"\b(?:sort|sorted|ordered by|ranked by|alphabetical\w*|ascending|descending|in order of)\b|^rank\b",
    "arithmetic": r"\b(?:difference|ratio|percent(?:age)? of|what (?:percent\w*|share|fraction)|proportion|median"
    r"|deviation|variance|correlat\w+|divided|multiplied|twice|(?:half|double) (?:of )?the"
    r"|growth|trend|how (?:much|many) (?:more|less|fewer|\w+er))\b",
    "distinct values": r"\b(?:distinct|unique|different(?! from)|duplicates?)\b",
    "a comparison between rows": r"\b(?:the same|compare\w*|versus|vs|than|most (?:common|frequent|popular|often))\b",
    "alternatives joined by OR": r"\b(?:or|either|neither|nor)\b",
    "a search inside cells": r"\b(?:(?:start|begin|end)(?:s|ing)? with|contain(?:s|ing)?)\b",
    "a test for empty cells": r"\b(?:missing|blank|empty|(?:has|have|had|with) no)\b|\b(?:no|without) \0",
    "today's date": r"\b(?:today|yesterday|tomorrow|ago|(?:last|this|next|past) (?:week|month|quarter|year))\b",
    "several columns": r"\b(?:all (?:the )?(?:columns|details|information)|everything about|details (?:of|for|about)"
    r"|and (?:what|when|where|who|which|how))\b",
    "a yes or a no": r"^(?:is|are|was|were|does|do|did|has|have)\b",
    "an explanation": r"^(?:why|how come|explain)\b",
    "a change to the table": r"^(?:delete|remove|drop|update|insert|add(?! up)|set|change)\b",
}


def check_scope(wording: Wording, quantities: list[Quantity], valueless: list[Clause]) -> None:
    """Decline, with the reason, unless the query language can say what the question asks."""
    text = blanked(without_cues(wording.plain, quantities), (each.span for each in valueless))
    text = text.replace("other than", "other_than").strip()
    for need, pattern in _BEYOND.items():
        if re.search(pattern, text):
            raise beyond(need)
    if re.search(r"\b(?:(?:above|below|over|under) (?:the|their|its|average)|exceeds?)\b", text):
        raise beyond("a comparison between rows")
    # "Who works under Tom" and "between Oslo and Rome" are not comparisons, but "who joined after Tom" is.
    if stray := re.search(
        r"\b(?:at least|at most|over|above|below|before|after|since|(?:under|between)(?! \0))\b", text
    ):
        raise Declined(f'"{stray[0]}" needs a number or a full date after it, such as 1,000 or 3 May 2011.')
    if has_compound_number(wording.plain, quantities):
        raise Declined("A long number is spelled out in words. Write it in digits.")
    if has_mixed_units(wording.plain, quantities):
        raise Declined("It mixes two units in one amount. Write it in one, as in 90 minutes.")
    if decade := re.search(r"\b(\d{3})0'?s\b", wording.plain):
        raise Declined(f'Write "{decade[0]}" as a range, as in "between {decade[1]}0 and {decade[1]}9".')
    if len(SUPERLATIVE.findall(text)) + len(AVERAGE.findall(text)) > 1:
        raise beyond("more than one aggregate")

    # "The average monthly revenue" is of monthly sums, but a monthly salary is what one row holds.
    periodic = re.search(r"\b(?:daily|weekly|monthly|quarterly|yearly|annual)\b", text)
    if periodic and any(column.kind == "date" for column in wording.columns):
        named = wording.mention_after(periodic.end())
        if named and named.share == 1 and RATE_TERMS.isdisjoint(header_terms(wording.columns[named.column].name)):
            raise beyond("grouping")

    tested = {value.column for value in wording.values} | {each.condition.column for each in valueless}

    def has_value(position: int) -> bool:
        return any(0 <= quantity.extent.start - position <= len(" of the ") for quantity in quantities)

    for first, second in pairwise(wording.mentions):
        joined = re.fullmatch(
            r"\s*(?:,|,? and|&)\s*(?:the |their |its )?", wording.plain[first.span.end : second.span.start]
        )
        if joined and not {first.column, second.column} & tested and not has_value(second.span.end):
            raise beyond("several columns")
    aggregated = is_aggregated(text)
    for by in re.finditer(r"\bby (?=(month|year|week|day|quarter)\b)?", wording.plain):
        mention = wording.mention_after(by.end(), skipping="")
        ends = mention is not None and not wording.plain[mention.span.end :].strip(" ?.!")
        if by[1] or (mention and mention.column not in tested and ends and (aggregated or mention.share == 1)):
            raise beyond("grouping")


def beyond(need: str) -> Declined:
    return Declined(
        f"It needs {need}. A query here selects one column, with at most one aggregate and conditions joined by AND."
    )
