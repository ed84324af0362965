"""The period that a question in English or Chinese names."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

MONTHS = "january february march april may june july august september october november december"
NUMERALS = "一 二 三 四 五 六 七 八 九 十 十一 十二"
ORDINALS = "first second third fourth"
# The first day, and the first day after.
Span = tuple[date, date]

_YEAR = re.compile(
    r"(?P<this>this year|[今本]年)|(?P<last>(?<!the )last year|去年)"
    r"|(?<![\d-])(?P<number>20\d\d)(?![\d-]) ?年?"
)
# Any of these makes a named period the edge or a part of some other one.
_DOUBT = re.compile(
    r"(?<![a-z])(since|before|after|until|till|between|from|through|to date|up to|as of|ago|past"
    r"|half|quarter|weeks?|days?|early|late|last|next|first|end|fiscal)(?![a-z])"
    r"|\d(st|nd|rd|th)|[起初末底旬周季半至到]|截止|[以之][来前后]|前年|上@|星期"
    r"|[\d一二三四五六七八九十] ?[日号天]|个月|\d[-/]\d|@ ?[\d一二三四五六]|\d (of )?@"
)


@dataclass(frozen=True)
class Period:
    """Some whole days, and the question's words for them."""

    words: str
    start: date
    end: date

    @property
    def value(self) -> str | None:
        """What a date is compared with for the whole of it, such as 2026-11, if there is such."""
        for length, span in ((4, _months(self.start, 12)), (7, _months(self.start, 1))):
            if span == (self.start, self.end):
                return self.start.isoformat()[:length]
        return self.start.isoformat() if self.end - self.start == timedelta(1) else None


def period_in(question: str, today: date) -> Period | None:
    """The one period that is named. None if there is any doubt."""
    text = question.lower()
    years = list(_YEAR.finditer(text))
    found = [(m, read) for words, read in _READERS for m in re.finditer(words, text)]
    rest = text.replace(years[0][0], " ") if years else text
    rest = rest.replace(found[0][0][0], "@") if found else rest
    if len(years) > 1 or len(found) > 1 or _DOUBT.search(rest):
        return None
    year = years and int(years[0]["number"] or today.year - bool(years[0]["last"]))
    if found:
        match, read = found[0]
        start, end = read(match, today)
        if not year:
            return Period(match[0], start, end)
        shift = relativedelta(years=year - start.year)
        return Period(match[0], start + shift, end + shift)
    if not year or (years[0]["number"] and not re.search(r"\b(in|of|for) 20\d\d|\d ?年", text)):
        return None  # a bare number may be an amount
    return Period(years[0][0].strip(), *_months(date(year, 1, 1), 12))


def _months(day: date, length: int, ago: int = 0) -> Span:
    """The month, quarter, half or year that holds `day`, or an earlier one."""
    start = date(day.year, day.month - (day.month - 1) % length, 1)
    start -= relativedelta(months=length * ago)
    return start, start + relativedelta(months=length)


def _latest(today: date, length: int, place: int) -> Span:
    """The latest of a year's months, quarters or halves with this number that has begun."""
    month = (place - 1) * length + 1
    return _months(date(today.year - (month > today.month), month, 1), length)


def _days(last: date, count: int) -> Span:
    return last - timedelta(count - 1), last + timedelta(1)


def _week(today: date, ago: int) -> Span:
    return _days(today + timedelta(6 - today.weekday() - 7 * ago), 7)


def _number(match: re.Match[str]) -> int:
    word = next(filter(None, match.groups()))
    lists = (words.split() for words in (MONTHS, NUMERALS, ORDINALS))
    return next((words.index(word) + 1 for words in lists if word in words), None) or int(word)


def _ago(match: re.Match[str]) -> int:
    return int(match[0].startswith(("last", "上", "yes", "昨")))


_NEAR = r"(?<!the )(?:this|last) {}\b|[这本上]个?{}"
_NAMES = MONTHS.replace(" ", "|").replace("may", "(?<=in )may")
_READERS: list[tuple[str, Callable[[re.Match[str], date], Span]]] = [
    ("today|yesterday|[今昨][天日]", lambda m, today: _days(today - timedelta(_ago(m)), 1)),
    (_NEAR.format("week", "(?:周|星期)"), lambda m, today: _week(today, _ago(m))),
    (_NEAR.format("month", "月份?"), lambda m, today: _months(today, 1, _ago(m))),
    (_NEAR.format("quarter", "季度"), lambda m, today: _months(today, 3, _ago(m))),
    (
        r"(?:last|past) ([1-9]\d{0,2}) days"
        r"|(?:近|过去) ?([1-9]\d{0,2}|[一二三四五六七八九十]) ?[天日]",
        lambda m, today: _days(today, _number(m)),
    ),
    (
        rf"\b({_NAMES})\b|(?<!\d)(1[0-2]|0?[1-9]|十[一二]?|[一二三四五六七八九]) ?月份?",
        lambda m, today: _latest(today, 1, _number(m)),
    ),
    (
        rf"\bq([1-4])\b|({ORDINALS.replace(' ', '|')}) quarter|([1-4一二三四])季度",
        lambda m, today: _latest(today, 3, _number(m)),
    ),
    ("[上下]半年", lambda m, today: _latest(today, 6, 2 - _ago(m))),
]
