"""The period that a question in English or Chinese names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from dateutil.relativedelta import relativedelta

MONTHS = "january february march april may june july august september october november december"
NUMERALS = "一 二 三 四 五 六 七 八 九 十 十一 十二"
# By the words for each: the unit, and how many of them ago.
RELATIVE = {
    "this year|今年|本年": ("years", 0),
    "last year|去年": ("years", 1),
    "this month|[这本]个?月份?": ("months", 0),
    "last month|上个?月份?": ("months", 1),
    "today|今[天日]": ("days", 0),
    "yesterday|昨[天日]": ("days", 1),
}
_MONTH = re.compile(
    rf"(?<![a-z])(?P<name>{MONTHS.replace(' ', '|').replace('may', '(?<=in )may')})(?![a-z])"
    r"|(?<!\d)(?P<number>1[0-2]|0?[1-9]|十[一二]?|[一二三四五六七八九]) ?月份?"
)
_YEAR = re.compile(r"(?:(?<=in )|(?<=of )|(?<=for ))20\d\d(?![\d-])|(?<!\d)20\d\d ?年")
_YEAR_OF_MONTH = re.compile(r"(?<!\d)20\d\d(?!\d) ?年?")
# What makes a named period the edge or the whole of some other one.
_OTHER_PERIOD = re.compile(
    r"(?<![a-z])(since|before|after|until|till|between|from|through|to date|up to|as of|ago|past"
    r"|half|quarter|q\d|weeks?|days?|early|late|last|next|first|end|fiscal)(?![a-z])"
    r"|\d(st|nd|rd|th)|[起初末底旬周季半至到]|截止|[以之][来前后]|前年|上上|星期"
    r"|[\d一二三四五六七八九十] ?[日号天]|个月|\d[-/]\d"
)


@dataclass(frozen=True)
class Period:
    """`value` is what a date is compared with for the whole of it, such as 2026-11."""

    words: str
    value: str


def period_in(question: str, today: date) -> Period | None:
    """The one year, month or day that is named. None if there is any doubt."""
    text = question.lower()
    relative = list(_relative(text, today))
    months = list(_MONTH.finditer(text))
    years = [
        Period(found[0].strip(), found[0][:4])
        for found in (_YEAR_OF_MONTH if months else _YEAR).finditer(text)
    ]
    periods = [*relative, *years]
    rest = _MONTH.sub("@", text)
    for period in periods:
        rest = rest.replace(period.words, "")
    if len(periods) > 1 or len(months) > 1 or _OTHER_PERIOD.search(rest):
        return None
    if not months:
        return next(iter(periods), None)
    if re.search(r"@ ?\d|\d (of )?@", rest) or any(len(period.value) > 4 for period in periods):
        return None
    month = _number(months[0])
    year = periods[0].value if periods else today.year - (month > today.month)
    return Period(months[0][0], f"{year}-{month:02}")


def _relative(text: str, today: date) -> Iterator[Period]:
    for words, (unit, ago) in RELATIVE.items():
        for found in re.finditer(rf"(?<![a-z上])(?<!the )(?:{words})(?![a-z])", text):
            start = today - relativedelta(**{unit: ago})  # type: ignore[arg-type]
            yield Period(found[0], start.isoformat()[: {"years": 4, "months": 7, "days": 10}[unit]])


def _number(month: re.Match[str]) -> int:
    if month["name"]:
        return MONTHS.split().index(month["name"]) + 1
    text = month["number"]
    return int(text) if text.isdigit() else NUMERALS.split().index(text) + 1
