"""Steps into a ModelAdmin's methods for one of our requests, and for no other.

A URL leads to the project's own ModelAdmin, so a copy of it would never be called. Its method is
instead wrapped once, and the wrapper does nothing unless the current context has a hook for it.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, NoReturn

from django.contrib.admin import ModelAdmin
from django.contrib.admin.options import InlineModelAdmin

from agent.admin.internals import registered

# It is given the method that it stands in for, and then that method's arguments.
Hook = Callable[..., Any]
_hooks: ContextVar[tuple[list[Any], Mapping[str, Hook]] | None] = ContextVar("hooks", default=None)


class ViewEnded(BaseException):
    """Ends a view, and its transaction. Not an Exception, so a project's handlers let it pass."""


def stop(*args: Any, **kwargs: Any) -> NoReturn:
    """The hook for the method at which a view is to end."""
    raise ViewEnded


@contextmanager
def hooked(admin: Any, hooks: Mapping[str, Hook]) -> Iterator[None]:
    """Use `hooks` inside. They also apply to child models, to whose admins a page may pass."""
    family = [admin]
    if admin.model.__subclasses__():
        admins = registered(admin.admin_site)
        family += [own for model, own in admins.items() if issubclass(model, admin.model)]
    for member in family:
        for name in hooks:
            if not isinstance(vars(member).get(name), _Wrapper):
                setattr(member, name, _Wrapper(member, name))
    token = _hooks.set((family, hooks))
    try:
        yield
    finally:
        _hooks.reset(token)


def overrides(admin: Any, *methods: str) -> list[str]:
    """Those of the methods of which a ModelAdmin or an inline has its own version."""
    base = InlineModelAdmin if isinstance(admin, InlineModelAdmin) else ModelAdmin

    def is_own(name: str) -> bool:
        assigned = vars(admin).get(name)
        if assigned.assigned if isinstance(assigned, _Wrapper) else assigned:
            return True
        return getattr(type(admin), name, None) is not getattr(base, name, None)

    return list(filter(is_own, methods))


class _Wrapper:
    def __init__(self, admin: Any, name: str) -> None:
        self._admin, self._name = admin, name
        assigned = vars(admin).get(name)  # another thread may just have wrapped it
        self.assigned: Any = assigned.assigned if isinstance(assigned, _Wrapper) else assigned

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        admin, (family, hooks) = self._admin, _hooks.get() or ((), {})
        method = self.assigned or partial(getattr(type(admin), self._name), admin)
        if self._name in hooks and admin in family:
            return hooks[self._name](method, *args, **kwargs)
        return method(*args, **kwargs)
