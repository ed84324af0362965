"""Stored queries, and the runs that measure the assistant. No table here holds a result's rows."""

import hashlib
import unicodedata
import uuid
from typing import Any, ClassVar

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models
from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from conversations.fields import ExactCharField
from conversations.models import TENANT_LENGTH, TITLE_LENGTH, ReadableJSON

QUESTION_LENGTH = 500
SHARE_PERMISSION = "conversations.share_savedquestion"


def wording_key(text: str) -> str:
    """Equal for texts that differ only in case, width or spacing."""
    plain = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    return hashlib.sha256(plain.encode()).hexdigest()


def validate_answers(answers: Any) -> None:
    """Refuse anything but an object of texts."""
    if not (isinstance(answers, dict) and all(isinstance(pk, str) for pk in answers.values())):
        raise ValidationError(_("Give the answers as a table has them."))


class StoredQuery(models.Model):
    """A SELECT of one tenant's, which each reader runs over their own tables."""

    tenant = ExactCharField(max_length=TENANT_LENGTH, default="", editable=False, db_index=True)
    sql = models.TextField("SQL")
    # The rows that its names were settled on, as in a shown table's `answers`.
    answers = models.JSONField(
        default=dict, blank=True, encoder=ReadableJSON, validators=[validate_answers]
    )
    # Null from a migration until it has been checked again.
    runs = models.BooleanField(_("still runs"), default=True, null=True, editable=False)
    updated_at = models.DateTimeField(_("last edited"), auto_now=True)

    class Meta:
        abstract = True


class Lesson(StoredQuery):
    """Something that the model is told when a message calls for it."""

    # The field whose words a message is compared with. No two lessons have the same.
    wording_field: ClassVar[str]

    author = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.SET_NULL,
        null=True,
        editable=False,
        related_name="+",
        verbose_name=_("edited by"),
    )
    key = models.CharField(max_length=64, editable=False)

    class Meta:
        abstract = True
        constraints = [models.UniqueConstraint(fields=["tenant", "key"], name="chat_one_%(class)s")]

    def __str__(self) -> str:
        return str(getattr(self, self.wording_field))

    def save(self, *args: Any, **options: Any) -> None:
        """Keep `key` in step with the wording."""
        self.key = wording_key(str(self))
        super().save(*args, **options)


class Definition(Lesson):
    """What a word means in this company."""

    wording_field = "term"

    term = models.CharField(
        _("term"),
        max_length=TITLE_LENGTH,
        help_text=_("As people say it. Put commas between other words for the same thing."),
    )
    meaning = models.CharField(_("meaning"), max_length=QUESTION_LENGTH)
    sql = models.TextField(
        "SQL", blank=True, help_text=_("Optional: a whole SELECT that shows what is meant.")
    )

    class Meta(Lesson.Meta):
        verbose_name = _("definition")
        verbose_name_plural = _("definitions")


class VerifiedQuestion(Lesson):
    """A question, with the query that a reviewer found to be right."""

    wording_field = "question"

    question = models.CharField(
        _("question"),
        max_length=QUESTION_LENGTH,
        help_text=_("Word it so that it can be understood without its conversation."),
    )

    class Meta(Lesson.Meta):
        verbose_name = _("verified question")
        verbose_name_plural = _("verified questions")


class Edition(models.Model):
    """Gets a new `mark` whenever a tenant's lessons change, so that workers may keep them."""

    tenant = ExactCharField(max_length=TENANT_LENGTH, unique=True)
    mark = models.UUIDField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.mark)


@receiver([post_save, post_delete], sender=Definition)
@receiver([post_save, post_delete], sender=VerifiedQuestion)
def _start_edition(instance: Lesson, using: str, **kwargs: Any) -> None:
    editions = Edition.objects.using(using)
    editions.update_or_create(tenant=instance.tenant, defaults={"mark": uuid.uuid4()})


class SavedQuestion(StoredQuery):
    """A query that a user keeps under a title, to run it again with no model."""

    class Chart(models.TextChoices):
        """How its result is drawn."""

        BAR = "bar", _("bar chart")
        LINE = "line", _("line chart")

    author = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.CASCADE,
        editable=False,
        related_name="+",
        verbose_name=_("owner"),
    )
    title = models.CharField(_("title"), max_length=TITLE_LENGTH)
    chart = models.CharField(_("chart"), max_length=4, choices=Chart, blank=True)
    shared = models.BooleanField(
        _("shared"), default=False, help_text=_("Offer it to everyone whose tables can run it.")
    )

    class Meta:
        verbose_name = _("saved question")
        verbose_name_plural = _("saved questions")
        permissions = [("share_savedquestion", "Can share saved questions")]

    def __str__(self) -> str:
        return self.title

    @classmethod
    def offered_to(cls, user: Any, tenant: str) -> "models.QuerySet[SavedQuestion]":
        """The user's own, and those that are shared."""
        return cls.objects.filter(models.Q(author=user) | models.Q(shared=True), tenant=tenant)


class Pin(models.Model):
    """Puts a saved question's result on one user's page."""

    user = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False
    )
    question = models.ForeignKey(SavedQuestion, models.CASCADE, related_name="pins")

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["user", "question"], name="chat_one_pin")]

    def __str__(self) -> str:
        return str(self.question)


class Evaluation(models.Model):
    """One run of `evaluate_assistant`."""

    tenant = ExactCharField(max_length=TENANT_LENGTH, default="", db_index=True)
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.SET_NULL,
        null=True,
        related_name="+",
        verbose_name=_("asked as"),
    )
    created_at = models.DateTimeField(_("time"), default=timezone.now)
    model = models.CharField(_("model"), max_length=200)
    file_name = models.CharField(_("file of questions"), max_length=255, blank=True)
    with_examples = models.BooleanField(_("with examples"))
    right = models.PositiveIntegerField()
    total = models.PositiveIntegerField()
    tokens = models.PositiveBigIntegerField(_("tokens"))
    seconds = models.FloatField()
    # For each question: `question`, `sql`, the model's `query`, and its `verdict`.
    results = models.JSONField(encoder=ReadableJSON)

    class Meta:
        verbose_name = _("evaluation")
        verbose_name_plural = _("evaluations")
        default_permissions = ("view", "delete")

    def __str__(self) -> str:
        return f"{self.model}: {self.right}/{self.total}"


class Verdict(models.TextChoices):
    """How the assistant did on one question."""

    RIGHT = "right", pgettext_lazy("of an answer", "right")
    WRONG = "wrong", _("another result")
    NO_QUERY = "no_query", _("ran no query")
    ASKED = "asked", _("asked a question")
    FAILED = "failed", _("failed")
    BROKEN = "broken", _("the right query does not run")


class DailyTokens(models.Model):
    """What a user spent on one day. It outlives their conversations, and their account."""

    day = models.DateField()
    user = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.DO_NOTHING,
        db_constraint=False,
        db_index=False,
        related_name="+",
    )
    tokens = models.PositiveBigIntegerField(default=0)

    class Meta:
        default_permissions = ()
        constraints = [models.UniqueConstraint(fields=["day", "user"], name="chat_tokens_per_day")]

    def __str__(self) -> str:
        return f"{self.day}: {self.tokens}"
