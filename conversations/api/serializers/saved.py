"""Saved questions, as clients send and get them."""

from typing import Any

from rest_framework import serializers as s

from conversations.common.query_dates import PERIODS, fixed_dates
from conversations.models import TITLE_LENGTH
from conversations.teaching import models


class SavedQuestionChange(s.Serializer[Any]):
    """The fields to change."""

    title = s.CharField(required=False, max_length=TITLE_LENGTH)
    shared = s.BooleanField(required=False)
    pinned = s.BooleanField(required=False, help_text="On the caller's own page.")


class NewSavedQuestion(SavedQuestionChange):
    """A query to keep."""

    title = s.CharField(max_length=TITLE_LENGTH)
    sql = s.CharField(help_text="A table's `query`.")
    answers = s.JSONField(
        required=False, validators=[models.validate_answers], help_text="That table's `answers`."
    )
    chart = s.ChoiceField(models.SavedQuestion.Chart.values, required=False)
    moves = s.ChoiceField(
        PERIODS, required=False, help_text="Makes the dates in `sql` move on with each such period."
    )


class SavedQuestion(s.Serializer[Any]):
    """A saved question, as the caller may see it."""

    id = s.IntegerField()
    title = s.CharField()
    sql = s.CharField()
    chart = s.CharField(help_text="bar, line or empty.")
    shared = s.BooleanField()
    pinned = s.BooleanField()
    own = s.BooleanField()
    runnable = s.BooleanField(help_text="Whether the caller's tables have all that it names.")
    fixedDates = s.SerializerMethodField("get_fixed_dates")

    def get_fixed_dates(self, question: models.SavedQuestion) -> list[str]:
        """Dates that are written out in the query, and so do not move with the calendar."""
        return fixed_dates(question.sql)


class SavedQuestions(s.Serializer[Any]):
    """All that the caller is offered."""

    results = SavedQuestion(many=True)


class SavedResult(s.Serializer[Any]):
    """What a saved question gives now."""

    table = s.DictField()
    html = s.CharField(required=False, help_text="With ?html=true.")
