"""The English words by which `ask` recognises operators and aggregates."""

import re

from nl2sql_kit.sql.query import Operator
from nl2sql_kit.text.terms import terms

_MORE = "more|greater|higher|larger|bigger|longer|later"
_LESS = "less|fewer|lower|smaller|shorter|earlier"

# What stands just before a value. The first that fits decides.
BEFORE_VALUE = [
    (operator, re.compile(rf"(?:\b|(?=[<>≥≤]))(?:{words})\s*$"))
    for operator, words in (
        (Operator.AT_LEAST, rf"at least|not? (?:{_LESS}) than|(?:{_MORE}) than or equal to|(?:on|in) or after|since"),
        (Operator.AT_LEAST, r"a minimum of|at or (?:above|over)|>=|≥"),
        (Operator.AT_MOST, rf"at most|not? (?:{_MORE}) than|(?:{_LESS}) than or equal to|(?:on|in) or before|until"),
        (Operator.AT_MOST, r"a maximum of|up to|at or (?:below|under)|<=|≤"),
        (
            Operator.GREATER,
            rf"(?:{_MORE}|older|taller|heavier|more expensive) than|over|above|after|exceed(?:s|ing|ed)?|>",
        ),
        (Operator.LESS, rf"(?:{_LESS}|cheaper|younger|lighter|less expensive) than|under|below|before|prior to|<"),
        (Operator.EQUAL, r"exactly|equals?(?: to)?"),
    )
]
# What follows a value, perhaps after a unit: "5 goals or more".
AFTER_VALUE = [
    (operator, re.compile(rf"(?:{sign}|\s*(?:\S+ ){{0,2}}(?:or|and) (?:{words})\b(?! than|\W*\d))"))
    for operator, sign, words in (
        (Operator.AT_LEAST, r"\+", rf"{_MORE}|older|above|over|after|up|better"),
        (Operator.AT_MOST, r"(?!)", rf"{_LESS}|younger|below|under|before|cheaper"),
    )
]
RANGE_OPENING, RANGE_MIDDLE = (
    re.compile(r"\b(?:between|from)\s*$"),
    re.compile(r"\s*(?:\S+ )?(?:and|to|through|-|–)\s*"),
)
NEGATION = re.compile(
    r"\b(?:other than|except|excluding|besides|apart from|outside|different from|anything but|not|never|non|without)\b"
    r"|n't\b|!=|<>|≠"
)
OPPOSITE = {
    Operator.EQUAL: Operator.NOT_EQUAL,
    Operator.GREATER: Operator.AT_MOST,
    Operator.LESS: Operator.AT_LEAST,
    Operator.AT_LEAST: Operator.LESS,
    Operator.AT_MOST: Operator.GREATER,
}

ASKS_FOR_ROWS = r"^(?:who|which|list|how many(?! did| has| have))\b"
HOW_MANY = re.compile(r"\bhow many\b|^count\b|\b(?:count|(?<!which )(?<!what )number) of\b")
HOW_MUCH = re.compile(r"\bhow much\b")
TOTAL = re.compile(r"\b(?:total|sum|combined|altogether|overall|in all)\b")
AVERAGE = re.compile(r"\b(?:average|mean|avg)\b")

# Superlatives that rank whatever column follows them, and those that imply their own.
NEUTRAL_HIGHEST = "highest largest biggest greatest maximum max most top best peak".split()
NEUTRAL_LOWEST = "lowest smallest minimum min least fewest worst".split()
HIGHEST = [*NEUTRAL_HIGHEST, "most expensive", "most recently", "most recent"]
HIGHEST += "latest newest oldest longest tallest heaviest".split()
LOWEST = [*NEUTRAL_LOWEST, "least expensive", *"cheapest earliest youngest shortest lightest".split()]
SUPERLATIVE = re.compile(rf"\b(?:{'|'.join(sorted(HIGHEST + LOWEST, key=len, reverse=True))})\b")

# Words that point to a column without naming it, with the words of the headers that they point to.
IMPLIED_HEADERS = {
    word: frozenset(terms(headers))
    for words, headers in (
        ("old older oldest young younger youngest aged", "age"),
        ("tall taller tallest", "height"),
        ("heavy heavier heaviest lighter lightest weigh weighs weighing", "weight mass"),
        ("long longer longest shorter shortest lasts lasting", "length duration runtime distance"),
        ("cost costs costing cheap cheaper cheapest expensive priced", "price cost fare fee rate amount"),
        ("earn earns earned earning", "salary wage pay income earnings"),
        ("pay paid spend spent owe owes", "amount total balance cost salary wage"),
        ("latest newest earliest recent recently", "date year"),
    )
    for word in words.split()
}

# What stands before a value that could lie in either of two columns, with the headers that it points to and away from.
_ORIGINS, _DESTINATIONS = "from origin source departure sender", "to destination dest arrival recipient"
DIRECTIONS = [
    (re.compile(rf"\b(?:{words}) $"), frozenset(terms(towards)), frozenset(terms(away)))
    for words, towards, away in (
        (r"report(?:s|ing)? to|work(?:s|ing)? (?:under|for)|managed by", "manager supervisor boss reports", "name"),
        (r"to|arriv\w+ (?:in|at)", _DESTINATIONS, _ORIGINS),
        (r"from|out of|leav(?:e|es|ing)", _ORIGINS, _DESTINATIONS),
    )
]

CUE_TERMS = frozenset(
    terms(
        f"{_MORE} {_LESS} over under above below between before after other except average mean sum count each per "
        "highest lowest largest smallest maximum minimum max min most least list show give find tell i we please "
        "row record entry item people everyone table"
    )
)
# Headers that hold a quantity of whatever their row is about, and headers that only number their rows.
AMOUNT_TERMS = frozenset(
    terms("quantity qty units count stock population attendance attendees participants crowd headcount capacity")
)
RATE_TERMS = frozenset(terms("price rate fare rent salary wage weight"))  # unlike amounts, these do not add up
IDENTIFIER_TERMS = frozenset(terms("id no code ref reference key"))
PERSON_TERMS = frozenset(
    terms("name person customer client employee student player patient member user author owner buyer supplier vendor")
)
# Headers that describe or place someone, and so never answer "who".
TRAIT_TERMS = frozenset(terms("title role position job office city region status category type grade genre"))


def is_aggregated(text: str) -> bool:
    return any(cue.search(text) for cue in (TOTAL, AVERAGE, HOW_MANY, HOW_MUCH, SUPERLATIVE))
