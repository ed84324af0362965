"""What the page's scripts say. They fill in the {names}."""

from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from agent.files.refusals import too_many_bytes


def script_texts() -> dict[str, str]:
    """Each text in the active language, by the name that `t()` looks up."""
    return {
        "send": _("Send"),
        "stop": _("Stop"),
        "you": _("You said:"),
        "working": _("Working on it"),
        "reconnecting": _("Connection lost. Reconnecting..."),
        "unreachable": _("The server cannot be reached."),
        "refused": _("The request failed ({status})."),
        "stale": _("Your login could not be confirmed. Please reload the page."),
        "unsent": _("A message in another conversation was not sent."),
        "open": pgettext("chat page", "Open"),
        "close": _("Close"),
        "earlier": _("Show earlier messages"),
        # An answer
        "thinking": pgettext("chat page", "Thinking"),
        "plan": pgettext("chat page", "Plan"),
        "input": pgettext("chat page", "Input"),
        "output": pgettext("chat page", "Output"),
        "stepFailed": pgettext("chat page", "Failed"),
        "stopped": pgettext("chat page", "Stopped"),
        "written": _("Change made"),
        "undoing": _("Undo: {change}"),
        "undone": _("Undone"),
        "retry": _("Retry"),
        "continue": _("Please continue"),
        "regenerate": _("Regenerate the answer"),
        "edit": _("Edit the question"),
        "final": _("This answer made a change, so it cannot be regenerated."),
        "copy": _("Copy"),
        "copyCode": _("Copy the code"),
        "copied": _("Copied"),
        "up": _("Good answer"),
        "down": _("Bad answer"),
        "comment": _("Add a comment (optional)"),
        "editComment": _("Edit the comment"),
        "submit": _("Submit"),
        "thanks": _("Thank you for your feedback."),
        # A question
        "none": _("None of these"),
        "chosen": pgettext("chat page", "Chosen"),
        "more": _("Showing {shown} of {total}. Type more details to narrow it down."),
        "needsApproval": _("Needs your approval"),
        "closed": _("No longer needs your approval"),
        "validUntil": _("Nothing changes until you approve. Valid until {time}."),
        "details": pgettext("chat page", "Details"),
        "approved": pgettext("chat page", "Approved"),
        "rejected": pgettext("chat page", "Rejected"),
        "chosenByText": _("Chosen by your next message."),
        "superseded": _("Closed by a later message."),
        "expired": _("This approval has expired. Please ask again."),
        "outdated": _("The record has changed since this card was shown. Please ask again."),
        "archived": _("Closed when the conversation was archived."),
        # The rows of a change
        "addRows": _("Records to add: {count}"),
        "changeRows": _("Records to change: {count}"),
        "deleteRows": _("Records to delete: {count}"),
        "actionRows": _("Records affected: {count}"),
        "otherRows": _("Show the other {count}"),
        "moreRows": _("Show {count} more"),
        "alsoDeleted": pgettext("chat page", "Also deleted:"),
        "empty": pgettext("chat page", "(empty)"),
        "download": _("Download all rows"),
        # Files
        "readingFile": _("Reading the file..."),
        "fileSize": _("Rows: {rows} · Columns: {columns}"),
        "fileTooLarge": str(too_many_bytes()),
        "removeFile": _("Remove {name}"),
        # The sidebar
        "today": _("Today"),
        "yesterday": _("Yesterday"),
        "week": _("Previous 7 days"),
        "month": _("Previous 30 days"),
        "rename": _("Rename"),
        "archive": pgettext("chat page", "Archive"),
        "wasArchived": _("“{title}” was archived."),
        "delete": _("Delete"),
        "confirmDelete": _(
            "Delete “{title}” for good? Changes that you approved in it stay, with their history."
        ),
        "undo": _("Undo"),
        "inArchive": _("Archived conversations"),
        "restore": _("Restore"),
        "showMore": _("Show more"),
        "noConversations": _("No conversations yet."),
        "noArchived": _("Nothing is archived."),
        "noMatches": _("Nothing matches."),
    }
