"""Where the admin's search looks for each word."""

from typing import Any

from django.contrib.auth import get_user_model
from django.db.models import CharField, Exists, OuterRef, Q, QuerySet, Value
from django.db.models.functions import Concat

from conversations.common.search_words import Word, words
from conversations.models import Question, ReviewNote, TableText, XiuxianChatMessage

# Below the number of parameters that SQLite takes in one query.
MAX_LISTED_KEYS = 20_000


def _in_message(word: Word) -> Q:
    return word.within("content") | (~Q(rating_comment="") & word.within("rating_comment"))


def _questions_with(word: Word) -> QuerySet[Question]:
    return Question.objects.filter(word.within("text"))


def _tables_with(word: Word) -> QuerySet[TableText]:
    return TableText.objects.filter(word.within("text"))


def _users_named(word: Word) -> QuerySet[Any]:
    """Users by login name, or by the fields that their shown name can be made of."""
    model: Any = get_user_model()
    texts = [field.name for field in model._meta.fields if isinstance(field, CharField)]
    names = [name for name in texts if name.endswith("name")]
    users: QuerySet[Any] = model._base_manager.all()
    if {"first_name", "last_name"} <= set(names):  # "Nora Quill", and 欧阳明 with no space
        both = Concat("first_name", Value(" "), "last_name", "first_name", output_field=CharField())
        users, names = users.alias(in_both_orders=both), [*names, "in_both_orders"]
    return users.filter(word.within(*{model.USERNAME_FIELD, *names}))


def in_conversations(rows: QuerySet[Any], query: str) -> QuerySet[Any]:
    """The conversations in which every word of `query` occurs somewhere."""
    messages = XiuxianChatMessage.objects.filter(conversation=OuterRef("pk"))
    conditions = [
        word.within("title")
        | Q(key=word.plain)
        | Q(user__in=_users_named(word))
        | Q(pk__in=ReviewNote.objects.filter(word.within("text")).values("conversation"))
        | Q(pk__in=_questions_with(word).values("conversation"))
        | Q(pk__in=_tables_with(word).values("message__conversation"))
        | Exists(messages.filter(_in_message(word)))
        for word in words(query)
    ]
    return _narrowed(rows, conditions)


def in_messages(rows: QuerySet[Any], query: str) -> QuerySet[Any]:
    """The messages that have every word of `query` in their text, cards, tables or feedback."""
    conditions = [
        _in_message(word)
        | Q(pk__in=_questions_with(word).values("message"))
        | Q(pk__in=_tables_with(word).values("message"))
        for word in words(query)
    ]
    return _narrowed(rows, conditions)


def _narrowed(rows: QuerySet[Any], conditions: list[Any]) -> QuerySet[Any]:
    """The rows that meet every condition, filtered by their keys if there are few enough.

    The admin runs its queryset twice, to count and to list, and would search the text twice.
    """
    if not conditions:
        return rows
    matching = rows.filter(*conditions)
    pks = list(matching.order_by().values_list("pk", flat=True)[: MAX_LISTED_KEYS + 1])
    return rows.filter(pk__in=pks) if len(pks) <= MAX_LISTED_KEYS else matching
