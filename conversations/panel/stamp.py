"""The stamp on an admin form: a digest of each stored value that the form would write back."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django.apps import apps
from django.core import signing
from django.db import router
from django.forms import BaseModelForm
from django.http import HttpRequest
from django.utils.crypto import salted_hmac

from agent.approvals.stamps import as_stored

# A row's model and key, and one of its fields.
Place = tuple[str, str, str]


def make_stamp(request: HttpRequest, forms: "Iterable[BaseModelForm[Any]]") -> str:
    """The stamp of the forms' rows as they are now, or "" if none is stored."""
    groups = defaultdict(list)
    for form in forms:
        row, options = form.instance, form.instance._meta
        names = [f.name for f in (*options.concrete_fields, *options.many_to_many)]
        names = [name for name in names if name in form.fields and name != options.pk.name]
        if names and not row._state.adding:
            # The form may have been drawn from a replica.
            written_to = router.db_for_write(type(row), instance=row)
            groups[options.label, row._state.db, written_to, *names].append(str(row.pk))
    tables = [
        [label, written_to, names, _digests(label, read_from, names, keys)]
        for (label, read_from, written_to, *names), keys in groups.items()
    ]
    return _signer(request).sign_object(tables, compress=True) if tables else ""


def changed_since(request: HttpRequest, stamp: str) -> set[Place]:
    """The values that are no longer as stamped. A stamp of another page has none."""
    try:
        tables = _signer(request).unsign_object(stamp)
    except signing.BadSignature:
        return set()
    changed = set()
    for label, database, names, before in tables:
        for key, now in _digests(label, database, names, list(before)).items():
            pairs = zip(names, before[key], now, strict=True)
            changed |= {(label, key, name) for name, old, new in pairs if old != new}
    return changed


def _signer(request: HttpRequest) -> signing.Signer:
    return signing.Signer(salt=f"{__name__} {request.path}")


def _digests(label: str, database: str, names: list[str], keys: list[str]) -> dict[str, list[str]]:
    """For each row that exists, a digest of each named field."""
    model = apps.get_model(label)
    rows = model._base_manager.using(database).filter(pk__in=keys).order_by("pk")
    fields: list[Any] = [model._meta.get_field(name) for name in names]
    plain = [field for field in fields if not field.many_to_many]
    values = {
        key: {field.name: value for field, value in zip(plain, stored, strict=True)}
        for key, *stored in rows.values_list("pk", *map(as_stored, plain))
    }
    for name in (field.name for field in fields if field.many_to_many):
        for key, related in rows.order_by(f"{name}__pk").values_list("pk", f"{name}__pk"):
            values.get(key, {}).setdefault(name, []).append(related)
    return {str(key): [_digest(row.get(name)) for name in names] for key, row in values.items()}


def _digest(value: Any) -> str:
    text = repr(bytes(value) if isinstance(value, memoryview) else value)
    return salted_hmac(__name__, text, algorithm="sha256").hexdigest()[:8]
