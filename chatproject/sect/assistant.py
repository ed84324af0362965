"""The sect's assistant: all that a project has to write."""

import re
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

from django.db.models import Q
from django.http import HttpRequest
from django.templatetags.static import static
from django.utils.functional import lazy
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from agent import AdminTools, Assistant, ModelTool, SubAgent, ToolFailed, XiuxianAgentContext, tool
from chatproject.sect.models import Cultivator, LedgerEntry, Peak, Scroll
from chatproject.sect.rules.model import RESEARCH_INSTRUCTIONS, rule_model

peaks = ModelTool(
    Peak,
    search=["name", "english_name"],
    fields=["name", "english_name"],
    queryset=Peak.visible_to,
    view_permission=False,
)

cultivators = ModelTool(
    Cultivator,
    search=["name"],
    fields=[
        *("name", "peak", "realm", "stage"),
        *("root_type", "root_element", "aptitude", "status"),
    ],
    queryset=lambda user: Cultivator.objects.filter(peak__in=Peak.visible_to(user)),
    view_permission=False,
    description=lambda c: f"{c.id} · {c.root_type}（{c.root_element}） · {c.aptitude} · {c.status}",
    question=gettext_lazy("Several cultivators have that name. Please choose:"),
)

ledger = ModelTool(
    LedgerEntry,
    search=[],
    fields=["date", "cultivator", "kind", "purpose", "amount"],
    editable=["date", "cultivator", "kind", "purpose", "amount"],
    can_add=True,
    can_delete=True,
    queryset=lambda user: LedgerEntry.objects.filter(cultivator__peak__in=Peak.visible_to(user)),
    view_permission=False,
)


@tool(
    title=gettext_lazy("Transfer a cultivator"),
    approval=gettext_lazy("Transfer {cultivator} to {peak}?"),
    permission="sect.change_cultivator",
)
def transfer_cultivator(
    ctx: XiuxianAgentContext,
    cultivator: Annotated[Cultivator, cultivators],  # type: ignore[valid-type]
    peak: Annotated[Peak, peaks],  # type: ignore[valid-type]
) -> str:
    """Move a cultivator to another peak."""
    names = {"name": cultivator.name, "old": cultivator.peak, "new": peak}
    if cultivator.peak == peak:
        raise ToolFailed(_("%(name)s is already on %(new)s.") % names)
    ctx.notify(_("Updating the roster..."))
    cultivator.peak = peak
    cultivator.save(update_fields=["peak"])
    return _("%(name)s has moved from %(old)s to %(new)s.") % names


@tool(title=gettext_lazy("Search the library"))
def search_library(ctx: XiuxianAgentContext, query: str) -> list[dict[str, Any]]:
    """Read the library's scrolls (rules, recipes, lore). Give one or two short Chinese keywords."""
    ctx.notify(_("Searching the library..."))
    visible = Peak.visible_to(ctx.user)
    scrolls = Scroll.objects.filter(peak__in=visible)
    if ctx.topic_id:
        scrolls = scrolls.filter(topic__iexact=ctx.topic_id)
    found = scrolls
    for word in query.split()[:8]:
        places = ("title", "text", "topic", "peak__name", "peak__english_name")
        found = found.filter(Q(*((f"{p}__icontains", word) for p in places), _connector=Q.OR))
    best = found[:5] or _with_nearest_titles(scrolls, query)[:5]
    if not best and Cultivator.objects.filter(name=query, peak__in=visible).exists():
        raise ToolFailed(f"{query} is a cultivator. Please call the find_cultivator tool.")
    return [{"title": scroll.title, "text": scroll.text} for scroll in best]


def _with_nearest_titles(scrolls: Iterable[Scroll], phrase: str) -> list[Scroll]:
    """Chinese has no spaces, so a phrase is compared by its pairs of characters."""
    pairs = set(re.findall("(?=([一-鿿]{2}))", phrase[:100]))
    shared = {scroll: sum(pair in scroll.title for pair in pairs) for scroll in scrolls}
    most = max(shared.values(), default=0)
    return [scroll for scroll, count in shared.items() if count == most > 0]


research = SubAgent(
    "research",
    title=gettext_lazy("Research"),
    description="studies a peak or a subject across the roster and the library",
    instructions=RESEARCH_INSTRUCTIONS,
    tools=[cultivators, peaks, search_library],
)

admin_tools = AdminTools(only=[Cultivator, LedgerEntry, Peak])  # `peaks` wins, and only reads
TRANSFER = gettext_lazy("Transfer 王五 to Sword Peak")


class Steward(Assistant):
    """Members read the roster and the ledger. Staff also change them, as they can in the admin."""

    def get_tools(self, request: HttpRequest) -> Sequence[Any]:
        """The admin's tables take the place of the members' for staff who can open both."""
        user: Any = request.user
        if user.is_staff and user.has_perms(["sect.view_cultivator", "sect.view_ledgerentry"]):
            return [admin_tools, peaks, transfer_cultivator, search_library]
        return self.tools

    def get_suggestions(self, request: HttpRequest) -> Sequence[Any]:
        """Only what this user may do."""
        may_transfer = request.user.has_perm("sect.change_cultivator")
        return [text for text in self.suggestions if may_transfer or text is not TRANSFER]


def _notice() -> SafeString:
    text = _(
        "A small rule-based model is answering, from the database. Set CHAT_MODEL for a real one."
    )
    sample = static("sect/rewards.csv"), _("A sample file to attach")
    return format_html('{} <a href="{}" download>{}</a>', text, *sample)


assistant = Steward(
    name=gettext_lazy("Qingyun Sect"),
    instructions=(
        "You are the steward of Qingyun Sect (青云宗), and keep its roster, its library and its "
        "ledger of spirit stones (灵石)."
    ),
    tools=[cultivators, peaks, ledger, transfer_cultivator, search_library],
    sub_agents=[research],
    suggestions=[
        gettext_lazy("Look up 张三"),
        gettext_lazy("Who is on Sword Peak?"),
        gettext_lazy("How many spirit stones did 张三 spend?"),
        gettext_lazy("Who are the top five spenders?"),
        gettext_lazy("Chart spending by month"),
        TRANSFER,
        gettext_lazy("Research Sword Peak"),
    ],
    model=rule_model,
    notice=lazy(_notice, SafeString)(),
)
