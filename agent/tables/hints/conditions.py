"""Gives a draft the conditions that its question states."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from sqlglot import exp

from agent.tables.hints.draft import Draft
from agent.tables.hints.mentions import Mention
from agent.tables.hints.periods import period_in
from agent.tables.query.kinds import now, read_period
from agent.tables.query.mending import column_at
from agent.tables.query.places import has_choice
from agent.tables.text import fold
from agent.tables.views import Member

STATUS = re.compile("status|state")


def mend_conditions(draft: Draft) -> list[str]:
    """Change the draft's WHERE, and return the reason for each change.

    A condition that the question neither states nor contradicts stays: it may come from an earlier
    message, or be a translation.
    """
    reasons = [*_drop_misplaced(draft), *_add_mentioned(draft), *_set_period(draft)]
    draft.syntax.set("where", exp.Where(this=exp.and_(*draft.tests)) if draft.tests else None)
    return reasons


def _drop_misplaced(draft: Draft) -> Iterator[str]:
    for test in list(draft.tests):
        if value := _text_compared(test):
            path, member = draft.resolve(test.this)
            if _is_misplaced(draft.mentions, value, path, member):
                draft.tests.remove(test)
                yield f"The question does not ask for {path} = '{value}'."


def _is_misplaced(mentions: list[Mention], value: str, path: str, member: Member | None) -> bool:
    is_own = member is not None and not member.is_relation
    choices = member.field.flatchoices if member and is_own else []
    value = next((str(label) for key, label in choices if fold(str(key)) == fold(value)), value)
    same = [m for m in mentions if fold(value) in map(fold, (m.words, *m.values.values()))]
    if any(path in mention.values for mention in same):
        return False
    rivals = [mention for mention in mentions if mention.path == path]
    if member and choices:
        return len(rivals) == 1 or (bool(same) and not has_choice(member, value))
    if is_own:
        return False  # free text can hold anything
    # A Chinese name has no space after it, so the next word may have been taken for part of it.
    is_overlong = any(value == name.words + after.words for name in rivals for after in mentions)
    return is_overlong or any(mention.path for mention in same)


def _add_mentioned(draft: Draft) -> Iterator[str]:
    groups = draft.syntax.expressions if draft.syntax.args.get("group") else []
    tested = draft.paths(*draft.tests, *groups)
    texts = [fold(value.name) for test in draft.tests for value in test.find_all(exp.Literal)]
    meant = {(m.path, m.values[m.path]): m for m in draft.mentions if m.path}
    # Words such as "the one in Paris" have served to pick a row that now goes by its id.
    picked = draft.paths(*(test for test in draft.tests if _text_compared(test).startswith("id:")))
    uses = Counter(path for path, _value in meant)
    for (path, value), mention in meant.items():
        is_quoted = any(fold(mention.words) in text for text in texts)
        is_met = is_quoted or tested & mention.values.keys() or path.split(".")[0] in picked
        if uses[path] == 1 and not is_met and not _may_mean_otherwise(draft, path, mention):
            draft.tests.append(column_at(path).eq(value))
            yield f"The question says “{mention.words}”."


def _may_mean_otherwise(draft: Draft, path: str, mention: Mention) -> bool:
    """Whether a choice's word may describe a column that the query uses already.

    In "shipped last week" a status is a verb about a date, and "low rating" names no priority.
    """
    used = draft.syntax.find_all(exp.Column)
    if STATUS.search(path) and any(draft.holds(column, "date", "datetime") for column in used):
        return True
    tested = (column for test in draft.tests for column in test.find_all(exp.Column))
    numbers = (draft.resolve(column)[1] for column in tested if draft.holds(column, "number"))
    phrases = (fold(mention.words + number.title) for number in numbers if number)
    return any(
        phrase.replace(" ", "") in fold(draft.question).replace(" ", "") for phrase in phrases
    )


def _set_period(draft: Draft) -> Iterator[str]:
    dates, period = draft.own("date", "datetime"), period_in(draft.rest, now().date())
    if not period or len(dates) != 1:
        return
    tests = [
        test
        for test in draft.tests
        if any(draft.holds(column, "date", "datetime") for column in test.find_all(exp.Column))
    ]
    # A range or a function is trusted.
    given = [read_period(_text_compared(test)) for test in tests]
    if None not in given and (period.start, period.end) not in given:
        draft.tests = [test for test in draft.tests if test not in tests]
        column, days = column_at(dates[0]), (period.start, period.end - timedelta(1))
        whole = column.eq(period.value) if period.value else column.between(*map(str, days))
        draft.tests.append(whole)
        yield f"The question says “{period.words}”."


def _text_compared(test: Any) -> str:
    """The text in `column = 'text'`, and for any other condition none."""
    is_plain = isinstance(test, exp.EQ) and isinstance(test.this, exp.Column)
    return str(test.expression.name) if is_plain and test.expression.is_string else ""
