"""What the sect's staff have taught the assistant, and the questions on its start screen."""

from django.contrib.auth.models import User

from conversations.teaching.models import Definition, Pin, SavedQuestion

THIS_MONTH = "date_trunc('month', current_date)"
LAST_MONTH = f"date >= {THIS_MONTH} - interval '1 month' AND date < {THIS_MONTH}"
SURPLUS = "sum(CASE WHEN kind = 'income' THEN amount ELSE -amount END)"
SPENDING = "FROM ledger_entry WHERE kind = 'spending'"

# Each has its term, its meaning and its query.
DEFINITIONS = [
    (
        "结余, surplus",
        "收入减去支出。Income less spending.",
        f"SELECT {SURPLUS} FROM ledger_entry",
    ),
    (
        "核心弟子, core disciple",
        "资质为甲等的修士。A cultivator whose aptitude is 甲等.",
        "SELECT name FROM cultivator WHERE aptitude = '甲等'",
    ),
    ("在岗, on duty", "状态为正常：不在闭关、历练或养伤。The status is 正常.", ""),
]
# Each has its title, its chart, its query, and whether the sample accounts have pinned it.
QUESTIONS = [
    (
        "上月支出去向 · Last month's spending",
        "bar",
        f"SELECT purpose, sum(amount) {SPENDING} AND {LAST_MONTH} GROUP BY 1 ORDER BY 2 DESC",
        True,
    ),
    (
        "各境界人数 · People by realm",
        "bar",
        "SELECT realm, count(*) FROM cultivator GROUP BY 1 ORDER BY 2 DESC",
        True,
    ),
    (
        "每月支出 · Spending by month",
        "line",
        f"SELECT date_trunc('month', date), sum(amount) {SPENDING} GROUP BY 1 ORDER BY 1",
        True,
    ),
    (
        "核心弟子 · Core disciples",
        "",
        "SELECT name, peak, realm FROM cultivator WHERE aptitude = '甲等'",
        False,
    ),
]


def load_lessons(readers: list[User]) -> None:
    """Add them, unless the database has some already. The first reader owns and shares them."""
    if not readers or Definition.objects.exists() or SavedQuestion.objects.exists():
        return
    author = readers[0]
    for term, meaning, sql in DEFINITIONS:
        Definition.objects.create(term=term, meaning=meaning, sql=sql, author=author)
    for title, chart, sql, is_pinned in QUESTIONS:
        question = SavedQuestion.objects.create(
            title=title, chart=chart, sql=sql, shared=True, author=author
        )
        Pin.objects.bulk_create(Pin(user=user, question=question) for user in readers if is_pinned)
