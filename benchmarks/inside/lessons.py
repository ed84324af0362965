"""Verified questions for the benchmark, alike enough that each message is close to hundreds."""

from functools import partial
from itertools import islice, product

from django.contrib.auth.models import User
from django.db import transaction

from chatproject.sect.models import LedgerEntry
from chatproject.sect.sample.ledger import fill_ledger
from conversations.management.acting import as_user
from conversations.teaching.admin.forms import try_query
from conversations.teaching.models import VerifiedQuestion

NAME = "cultivator.peak = '剑峰'"
NAMED = f"SELECT count(*) FROM ledger_entry WHERE {NAME}"
MEASURES = {"sum": ("总额", "total"), "avg": ("平均数", "average"), "max": ("最大值", "largest")}


def add_examples(count: int) -> None:
    """Half are in Chinese. Each has a group and three conditions, and a fifth also a name."""
    fill_ledger()
    answers = as_user(
        User.objects.earliest("pk"), partial(try_query, sql=NAMED, answers={})
    ).result.answers
    cases = product(range(10, 500, 10), LedgerEntry.PURPOSES.items(), MEASURES.items(), (0, 1))
    with transaction.atomic():
        for least, (purpose, label), (function, words), is_english in islice(cases, count):
            question = (
                f"What is the {words[1]} {purpose} amount over {least} in each month?"
                if is_english
                else f"每个月超过{least}灵石的{label}的{words[0]}是多少？"
            )
            sql = (
                f"SELECT date_trunc('month', date), {function}(amount) FROM ledger_entry WHERE "
                f"purpose = '{purpose}' AND amount > {least} AND date < current_date GROUP BY 1"
            )
            example = VerifiedQuestion(question=question, sql=sql)
            if least % 50 == 20:
                example.sql, example.answers = sql.replace("WHERE", f"WHERE {NAME} AND"), answers
            example.save()
