"""The sample site's middleware."""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponseBase
from django.utils.decorators import sync_only_middleware

Handler = Callable[[HttpRequest], HttpResponseBase]


@sync_only_middleware
def one_thread_switch(get_response: Handler) -> Handler:
    """Makes Django run the middleware above it in one go on the request's thread.

    In an async chain, each of Django's own middleware switches to that thread and back, twice.
    """
    return lambda request: get_response(request)
