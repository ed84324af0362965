"""Which fields and models are secret, by their type, widget or name. No row is read to decide."""

import re
from functools import cache, lru_cache
from typing import Any

from django import forms
from django.contrib.auth.forms import ReadOnlyPasswordHashWidget
from django.db import models
from django.utils import translation

# Each pattern is searched for in a name's words, in lower case and joined by "_".
SECRET_PARTS = re.compile(
    r"passw(or)?d|passphrase|passcode|secret(?!ar)|credential|api_?key|private_?key|encrypted"
    r"|(access|auth|refresh)token|(recovery|backup|verification|auth|reset|security)_codes?"
    r"|session_?(id|data)|authorization|webhook(_url|$)|密码|密钥|令牌"
    r"|(^|_)(database|db|broker|redis|cache|connection|conn|amqp|mongo(db)?|smtp|(web)?hook)"
    r"_?(url|uri|str(ing)?)s?(_|$)"
)
SECRET_WORDS = re.compile(
    r"(^|_)(tokens?|keys?|pass|pwd?|salt|hash|digest|signature|nonce|cookies?|t?otp|jwt|bearer"
    r"|dsn|(national|citizen)_id|id_?card|(bank|credit|debit)_?card(?=$))(_|$)"
)
# These are secret even as whole numbers, while `total_tokens` is a count.
SECRET_NUMBERS = re.compile(
    r"(^|_)(pin|otp|cvv|cvc|secret|ssn)(_|$)|(身份证|证件号|护照号|卡号|社保号)(号码?|码)?$"
    r"|(^|_)((bank|credit|debit|id)?card|cc|id|identity|passport|social_(security|insurance))"
    r"_?(number|num|no)$"
)
# Free-form fields with these names tend to hold secrets among other things.
SECRET_BAGS = re.compile(r"(^|_)(config|configuration|settings|options|headers|env|auth)$")
# Whoever has the address of a webhook can post to it.
HOOK_ADDRESS = re.compile(r"(^|_)(web)?hooks?(_\w+)?\.(\w+_)?(url|uri|endpoint)$")
# How a model's name ends, as in AccessToken or APIKey. A stored card holds a gateway's token.
SECRET_KINDS = re.compile(
    r"(^|_)(token|key|secret|credentials?|password|(bank|credit|debit|payment)_?card)$"
)
# The chat's own tables, the admin's log, and apps that hold nothing but secrets.
CLOSED_APPS = re.compile(
    r"(conversations|django\.contrib\.(admin|sessions)|rest_framework\.authtoken|knox|django_otp"
    r"|oauth2_provider|social_django|allauth\.(mfa|usersessions)|user_sessions)(\.|$)"
)
HARMLESS_FIELDS = models.BooleanField | models.DateField | models.DecimalField | models.FloatField


@lru_cache(maxsize=20_000)
def is_secret_field(field: Any) -> bool:
    """Whether a model's field holds a password, a token, a key, or an identity or card number."""
    if field.is_relation:
        return False
    if isinstance(field, models.BinaryField) or "encrypt" in type(field).__name__.lower():
        return True
    if isinstance(field, HARMLESS_FIELDS) or field.choices:
        return False
    if field.name == "key" and any(f.name == "value" for f in _siblings(field)):  # it is a name
        return False
    with translation.override(None):  # the same for every user
        name, title = _words(field.name), _words(str(field.verbose_name))
    if SECRET_NUMBERS.search(name) or SECRET_NUMBERS.search(title):
        return True
    if isinstance(field, models.IntegerField):
        return False
    if isinstance(field, models.JSONField | models.TextField) and SECRET_BAGS.search(name):
        return True
    if isinstance(field, models.FileField) and _path_is_made_from_secret(field):
        return True
    owner = _words(field.model.__name__) if hasattr(field, "model") else ""  # not an annotation's
    address = "url" if isinstance(field, models.URLField) else name
    if HOOK_ADDRESS.search(f"{owner}.{address}"):
        return True
    return is_secret_name(name) or bool(SECRET_PARTS.search(title))


def is_secret_name(name: str) -> bool:
    """Whether a name such as `smtp_pass` or `apiKey` says that its value is secret."""
    words = _words(name)
    return any(known.search(words) for known in (SECRET_PARTS, SECRET_WORDS, SECRET_NUMBERS))


def is_password_widget(widget: Any) -> bool:
    """Whether a widget, or a class of them, hides what is typed."""
    kind = widget if isinstance(widget, type) else type(widget)
    return issubclass(kind, forms.PasswordInput | ReadOnlyPasswordHashWidget)


@cache
def is_closed_model(model: Any) -> bool:
    """Whether a model holds nothing but secrets, as when its very key is one."""
    stored = model._meta.concrete_model
    apps = (getattr(m._meta.app_config, "name", "") for m in (model, stored))
    return (
        any(CLOSED_APPS.match(app) for app in apps)
        or bool(SECRET_KINDS.search(_words(stored.__name__)))
        or is_secret_field(stored._meta.pk)
    )


def _path_is_made_from_secret(field: Any) -> bool:
    """Whether `upload_to` names a secret field, as it may to make a path hard to guess."""
    maker = getattr(field.upload_to, "func", field.upload_to)  # it may be a partial
    codes = (getattr(own, "__code__", None) for own in (maker, type(maker).__call__))
    names = {name for code in codes if code for name in code.co_names}
    related = (f.related_model._meta.fields for f in _siblings(field) if f.is_relation)
    fields = (f for own in (_siblings(field), *related) for f in own if f.name in names)
    return any(is_secret_field(f) for f in fields if not isinstance(f, models.FileField))


def _siblings(field: Any) -> Any:
    return field.model._meta.fields if hasattr(field, "model") else ()


def _words(name: str) -> str:
    return "_".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_A-Za-z]+", name)).lower()
