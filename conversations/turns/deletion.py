"""Deletes conversations in short transactions, so that turns elsewhere are not held up."""

import time
from collections import Counter
from collections.abc import Callable

from django.db import connection, transaction
from django.db.models import QuerySet

from conversations.models import Conversation

BATCH = 100
# SQLite's writers do not queue: they try again this often, and need a gap to get in.
SQLITE_RETRY_SECONDS = 0.1


def delete_conversations(
    rows: QuerySet[Conversation],
    pks: list[int] | None = None,
    on_batch: Callable[[list[int]], None] | None = None,
) -> Counter[str]:
    """Delete `rows`, or those of them in `pks`. Returns the rows deleted, by model label.

    A running turn goes too: its worker finds it gone at the next checkpoint, and stops it.
    """
    pks = list(rows.order_by("pk").values_list("pk", flat=True)) if pks is None else pks
    deleted: Counter[str] = Counter()
    for start in range(0, len(pks), BATCH):
        if start and connection.vendor == "sqlite":
            time.sleep(SQLITE_RETRY_SECONDS)
        with transaction.atomic():
            # Locked, so that no turn starts or ends in them; filtered again, because one that
            # was resumed or flagged meanwhile may no longer be meant.
            batch = rows.filter(pk__in=pks[start : start + BATCH]).select_for_update()
            locked = list(batch.order_by("pk").values_list("pk", flat=True))
            deleted.update(Conversation.objects.filter(pk__in=locked).delete()[1])
            if on_batch:
                on_batch(locked)
    return deleted
