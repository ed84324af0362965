"""What the page's scripts say. They fill in the {names}."""

from django.utils.translation import gettext as _
from django.utils.translation import pgettext


def script_texts() -> dict[str, str]:
    return {
        "send": _("Send"),
        "stop": _("Stop"),
        "you": _("You said:"),
        "working": _("Working on it"),
        "reconnecting": _("Connection lost. Reconnecting..."),
        "unreachable": _("The server cannot be reached."),
        "refused": _("The request failed ({status})."),
        "reload": _("Reload the page"),
        "earlier": _("Show earlier messages"),
        # An answer
        "thinking": pgettext("chat page", "Thinking"),
        "plan": pgettext("chat page", "Plan"),
        "input": pgettext("chat page", "Input"),
        "output": pgettext("chat page", "Output"),
        "stepFailed": pgettext("chat page", "Failed"),
        "stopped": pgettext("chat page", "Stopped"),
        "written": _("Change made"),
        "retry": _("Retry"),
        "continue": _("Please continue"),
        "copy": _("Copy"),
        "copyCode": _("Copy the code"),
        "copied": _("Copied"),
        "up": _("Good answer"),
        "down": _("Bad answer"),
        "comment": _("Add a comment (optional)"),
        "submit": _("Submit"),
        "thanks": _("Thank you for your feedback."),
        # A question
        "none": _("None of these"),
        "chosen": pgettext("chat page", "Chosen"),
        "more": _("Showing {shown} of {total}. Type more details to narrow it down."),
        "needsApproval": _("Needs your approval"),
        "validUntil": _("Nothing changes until you approve. Valid until {time}."),
        "details": pgettext("chat page", "Details"),
        "approved": pgettext("chat page", "Approved"),
        "rejected": pgettext("chat page", "Rejected"),
        "chosenByText": _("Chosen by your next message."),
        "superseded": _("Closed by a later message."),
        "expired": _("This approval has expired. Please ask again."),
        "outdated": _("The record has changed since this card was shown. Please ask again."),
        "archived": _("Closed when the conversation was archived."),
        # The sidebar
        "today": _("Today"),
        "yesterday": _("Yesterday"),
        "week": _("Previous 7 days"),
        "month": _("Previous 30 days"),
        "rename": _("Rename"),
        "archive": pgettext("chat page", "Archive"),
        "restore": _("Restore"),
        "showMore": _("Show more"),
        "noConversations": _("No conversations yet."),
        "noArchived": _("Nothing is archived."),
        "noMatches": _("Nothing matches."),
    }
