"""How many turns one user may start, run at once and pay for, over all workers."""

import math
from datetime import datetime, timedelta
from typing import Any

from django.db import connections, router
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext as _

from conversations.conf import DEFAULT_TIMEOUT, config
from conversations.models import Conversation, DeletedTurn, Status, Turn
from conversations.teaching import budgets
from conversations.turns.refusals import Refusal


def check_user_limits(user: Any) -> None:
    """Raise Refusal if the user has sent too many messages, or has too many turns running."""
    count, seconds = config().user_rate
    if _count_turns(user, seconds) >= count and (oldest := _nth_latest_turn(user, count, seconds)):
        wait = math.ceil((oldest - timezone.now()).total_seconds() + seconds)
        message = _("Too many messages. Please wait %(seconds)d s.") % {"seconds": wait}
        raise Refusal("RATE_LIMITED", message, retry_after=max(wait, 1))
    if _count_turns(user, config().timeout_seconds or DEFAULT_TIMEOUT) >= config().max_user_turns:
        _check_running_turns(user)


def check_budgets(user: Any) -> None:
    """Raise Refusal if the user, or the whole site, has spent today's tokens."""
    if budgets.user_has_spent_all(user):
        message = _("You have used today's allowance of tokens. It starts again at %(time)s.")
    elif budgets.site_has_spent_all():
        message = _("The site has used today's allowance of tokens. It starts again at %(time)s.")
    else:
        return
    reset = budgets.next_reset()
    raise Refusal(
        "BUDGET_EXCEEDED",
        message % {"time": f"{timezone.localtime(reset):%Y-%m-%d %H:%M}"},
        retry_after=budgets.seconds_until(reset),
        fields={"resetsAt": reset.isoformat()},
    )


def keep_counting(conversation: Conversation) -> None:
    """Before its user deletes it, note its recent turns. Deleting must not lift the limit."""
    since = timezone.now() - timedelta(seconds=config().user_rate[1])
    DeletedTurn.objects.filter(created_at__lte=since).delete()
    recent = conversation.turns.filter(created_at__gt=since).values("user_id", "created_at")
    DeletedTurn.objects.bulk_create(DeletedTurn(**fields) for fields in recent)


def _count_turns(user: Any, seconds: float) -> int:
    """Those of the last `seconds`. Every message asks, and a queryset takes ten times as long."""
    connection = connections[router.db_for_read(Turn)]
    key = Turn._meta.get_field("user").get_db_prep_value(user.pk, connection)
    since = connection.ops.adapt_datetimefield_value(timezone.now() - timedelta(seconds=seconds))
    count = "(SELECT COUNT(*) FROM {} WHERE user_id = %s AND created_at > %s)".format
    kept, deleted = (connection.ops.quote_name(m._meta.db_table) for m in (Turn, DeletedTurn))
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {count(kept)} + {count(deleted)}", [key, since] * 2)
        return int(cursor.fetchone()[0])


def _nth_latest_turn(user: Any, number: int, seconds: float) -> datetime | None:
    """When it began, if the user has that many in the last `seconds`."""
    since = timezone.now() - timedelta(seconds=seconds)
    kept, deleted = (
        turns.filter(user=user, created_at__gt=since).values_list("created_at", flat=True)
        for turns in (Turn.objects, DeletedTurn.objects)
    )
    recent = kept.union(deleted, all=True).order_by("-created_at")
    return next(iter(recent[number - 1 : number]), None)


def _check_running_turns(user: Any) -> None:
    alive = Now() - timedelta(seconds=config().lease_seconds)
    running = Turn.objects.filter(status=Status.RUNNING, user=user, renewed_at__gt=alive)
    if running.count() >= config().max_user_turns:
        message = _("You have too many answers running. Please wait for one, or stop it.")
        raise Refusal("RATE_LIMITED", message, retry_after=5)
