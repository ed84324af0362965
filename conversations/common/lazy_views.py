"""Views that are imported by their first request.

Every management command imports the URLconf, and so does every worker of the rest of the site.
Neither should pay for the libraries behind a chat that it never serves.
"""

from functools import cached_property
from typing import Any

from django.http import HttpRequest
from django.utils.module_loading import import_string


class LazyView:
    """Stands in `path()` for the view function or view class at a dotted path."""

    def __init__(self, dotted_path: str) -> None:
        self.dotted_path = dotted_path
        # All that reverse() needs to know about a view.
        self.__module__, _, self.__name__ = dotted_path.rpartition(".")
        self.__qualname__ = self.__name__

    @cached_property
    def view(self) -> Any:
        """The real view, imported on first use."""
        found = import_string(self.dotted_path)
        return found.as_view() if isinstance(found, type) else found  # type: ignore[attr-defined]

    def __call__(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        """Hand the request to the real view."""
        return self.view(request, *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        """Show the real view's marks, such as `csrf_exempt` and whether it is async."""
        if name in ("view", "view_class"):  # reverse() asks every view for its class
            raise AttributeError(name)
        return getattr(self.view, name)
