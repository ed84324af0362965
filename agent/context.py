"""What a tool is given."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from agent.events import Progress, Step
from agent.questions import MAX_CANDIDATES, CallState, Candidate, NeedsAnswer, Question
from agent.record import storable

if TYPE_CHECKING:
    from agent.run import Run

MAX_ID_LENGTH = 200
MAX_NOTICES = 200
MAX_NOTICE_LENGTH = 500


class XiuxianAgentContext:
    """One tool call's view of the turn. Sync and async tools use it alike."""

    def __init__(
        self,
        run: "Run",
        tool: str,
        call_id: str,
        state: CallState,
        report: Callable[[Progress], None],
    ) -> None:
        self.user: Any = run.request.user
        self.topic_id = run.request.topic_id
        self.tool = tool
        self.call_id = call_id
        self.run = run
        self.state = state
        self.sub_steps: list[Step] = []
        self._report = report
        self._notices = 0
        self._questions = 0

    def notify(self, line: str) -> None:
        """Show the user a line of progress, at once."""
        self._notices += 1
        if self._notices <= MAX_NOTICES:
            self._report(Progress(tool=self.tool, content=storable(str(line)[:MAX_NOTICE_LENGTH])))

    def ask(self, question: str, options: Iterable[str | Candidate]) -> str:
        """Return the id of the option that the user picks.

        The tool stops here. After the click it runs again from its start, and this call returns.
        """
        candidates = [
            option if isinstance(option, Candidate) else Candidate(id=option, label=option)
            for option in options
        ]
        ids = {c.id for c in candidates if 0 < len(c.id) <= MAX_ID_LENGTH}
        if not 0 < len(ids) == len(candidates) <= MAX_CANDIDATES:
            raise ValueError(
                f"ask() needs 1 to {MAX_CANDIDATES} options, each with an id of its own "
                f"of at most {MAX_ID_LENGTH} characters."
            )
        text = storable(str(question))
        self._questions += 1
        key = f"ask:{self._questions}:{text}"
        answer = (self.run.typed_choice.answers_for(self.tool) | self.state.answers).get(key)
        if answer in ids:
            self.state.answers[key] = answer
            return answer
        asked = Question(question=text, candidates=candidates, total=len(ids), tool=self.tool)
        if self.state.approved and (earlier := self.run.request.paused):
            asked.expires_at = earlier.question.expires_at  # a question cannot prolong an approval
        raise NeedsAnswer(key, asked)
