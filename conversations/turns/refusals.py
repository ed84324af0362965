"""Why a request was refused before anything was stored."""

from django.utils.translation import gettext as _

STATUSES = {
    "INVALID_REQUEST": 400,
    "INVALID_SELECTION": 400,
    "UNAUTHENTICATED": 401,
    "CSRF_FAILED": 403,
    "FORBIDDEN": 403,
    "MOCK_USER_DISABLED": 403,
    "NOT_FOUND": 404,
    "METHOD_NOT_ALLOWED": 405,
    "TURN_IN_PROGRESS": 409,
    "QUESTION_CLOSED": 409,
    "IDEMPOTENCY_CONFLICT": 409,
    "NOT_LAST_TURN": 409,
    "CHANGE_WAS_MADE": 409,
    "NOT_UNDOABLE": 409,
    "OTHER_TENANT": 409,
    "TOO_LARGE": 413,
    "UNSUPPORTED_MEDIA_TYPE": 415,
    "UNREADABLE_FILE": 422,
    "RATE_LIMITED": 429,
    "BUDGET_EXCEEDED": 429,
    "INTERNAL_ERROR": 500,
    "CAPACITY_EXCEEDED": 503,
}


class Refusal(Exception):
    """Becomes an HTTP status with `{code, message}` and any further `fields`."""

    def __init__(
        self,
        code: str,
        message: str,
        *,
        retry_after: int | None = None,
        fields: dict[str, str] | None = None,
    ) -> None:
        super().__init__(code)
        self.code = code
        self.status = STATUSES[code]
        self.message = message
        self.retry_after = retry_after
        self.fields = fields or {}


def not_found() -> Refusal:
    """For what does not exist, and what is another user's."""
    return Refusal("NOT_FOUND", _("There is no such conversation or turn."))


def invalid(field: str, problem: str) -> Refusal:
    """For a field of the request that cannot be used."""
    return Refusal("INVALID_REQUEST", f"{field}: {problem}")


def busy(message: str = "") -> Refusal:
    """For a full server, or a database that is away or locked."""
    message = message or _("The server is busy. Please try again shortly.")
    return Refusal("CAPACITY_EXCEEDED", message, retry_after=5)
