"""The admin's pages for teaching. Like the review admin, they load the agent only when served."""

from conversations.teaching.admin.evaluations import EvaluationAdmin
from conversations.teaching.admin.queries import DefinitionAdmin, SavedQuestionAdmin
from conversations.teaching.admin.verified import VerifiedQuestionAdmin

__all__ = ["DefinitionAdmin", "EvaluationAdmin", "SavedQuestionAdmin", "VerifiedQuestionAdmin"]
