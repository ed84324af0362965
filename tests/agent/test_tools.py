from datetime import date
from typing import Annotated
from uuid import UUID, uuid4

import pytest
from django.contrib.admin.models import ADDITION, CHANGE, DELETION, LogEntry
from django.contrib.auth.models import Permission
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.db.models import F
from pydantic import BaseModel, Field

from agent import Candidate, XiuxianAgentContext, tool
from agent.testing import call, think
from tests.testapp.assistant import explode, give_raise, people
from tests.testapp.models import Person

Someone = Annotated[Person, people]


@pytest.fixture
def ann(committed):
    return Person.objects.create(name="Ann", salary=100)


def salary():
    return Person.objects.get(name="Ann").salary


def test_a_crash_goes_to_the_log_and_the_turn_goes_on(chat, caplog):
    conversation = chat([explode], call("explode"), "sorry")
    reply = conversation.send("go")
    assert reply.text == "sorry"
    assert reply.steps[0].status == "error"
    assert "secret detail" in caplog.text
    assert "secret detail" not in repr([conversation.model.requests, reply])


@pytest.mark.parametrize(
    ("error", "told"),
    [
        (ValidationError("Too old."), "Too old."),
        (PermissionDenied("x"), "你没有执行此操作的权限。"),
    ],
)
def test_djangos_own_refusals_are_passed_on(chat, error, told):
    def refuse():
        raise error

    assert chat([refuse], call("refuse"), "ok").send("go").steps[0].tool_output == told


def test_refused_calls_are_remembered(chat):
    def double(number: int):
        return number * 2

    conversation = chat([double], call("double", number="x"), "sorry", "bye")
    conversation.send("go")
    conversation.send("thanks")
    assert "valid integer" in repr(conversation.model.requests[-1])


def test_long_output_and_endless_notices_are_bounded(chat):
    def flood(ctx: XiuxianAgentContext):
        for _ in range(1000):
            ctx.notify("x" * 10_000)
        return "y" * 1_000_000

    reply = chat([flood], call("flood"), "ok").send("go")
    assert len(reply.progress) == 200
    assert len(reply.progress[0]) == 500
    assert len(reply.steps[0].tool_output) < 20_100


def test_text_of_separate_rounds_is_separated(chat):
    reply = chat([explode], [think("hm"), "One.", call("explode")], "Two.").send(
        "go", thinking=True
    )
    assert reply.text == "One.\n\nTwo."
    assert reply.thinking == "hm"


@tool
def order(ctx: XiuxianAgentContext):
    try:
        size = ctx.ask("Size?", ["small", "large"])
    except Exception:
        size = "swallowed"
    tea = ctx.ask("Tea?", [Candidate(id="g", label="Green"), Candidate(id="b", label="Black")])
    return f"{size} {tea}"


def test_a_tool_can_ask_its_own_questions(chat):
    conversation = chat([order], call("order"), "done")
    assert conversation.send("go").question.question == "Size?"
    assert conversation.choose("large").question.question == "Tea?"
    assert conversation.choose("b").steps[0].tool_output == "large b"


def test_a_tools_question_can_be_answered_in_words(chat):
    script = [
        call("order"),
        call("choose_option", option_id="huge"),
        call("choose_option", option_id="large"),
        call("order"),
    ]
    conversation = chat([order], *script)
    conversation.send("go")
    reply = conversation.send("the big one")
    assert [step.status for step in reply.steps] == ["error", "done"]
    assert reply.question.question == "Tea?"


def test_a_later_question_can_be_answered_in_words_without_losing_earlier_answers(chat):
    conversation = chat(
        [order], call("order"), call("choose_option", option_id="g"), call("order"), "done"
    )
    conversation.send("go")
    conversation.choose("large")
    assert conversation.send("green").steps[-1].tool_output == "large g"


def test_a_write_shows_every_argument_and_runs_only_after_the_click(chat, ann, user):
    conversation = chat([give_raise], call("give_raise", person="ann", amount=5), "done")
    question = conversation.send("go").question
    assert question.kind == "approval"
    assert question.question == "Give Ann a raise of 5?"
    assert [(d.name, d.value) for d in question.details] == [
        ("person", "Ann"),
        ("amount", "5"),
        ("until_file", ""),
    ]
    assert salary() == 100
    assert conversation.approve().write.output == "raised"
    assert salary() == 105
    entry = LogEntry.objects.get()
    assert entry.user == user
    assert entry.get_edited_object() == ann
    assert entry.action_flag == CHANGE
    assert "Give Ann a raise of 5?" in entry.change_message


def test_rejecting_or_typing_yes_writes_nothing(chat, ann):
    ask = call("give_raise", person="Ann", amount=5)
    conversation = chat([give_raise], ask, ask, "fine")
    first = conversation.send("go").question
    second = conversation.send("yes, I approve").question
    assert not {c.id for c in first.candidates} & {c.id for c in second.candidates}
    assert conversation.reject().write is None
    assert salary() == 100
    assert LogEntry.objects.count() == 0


def test_an_approval_does_not_cover_the_models_next_call(chat, ann):
    ask = call("give_raise", person="Ann", amount=5)
    conversation = chat([give_raise], ask, ask)
    conversation.send("go")
    assert conversation.approve().question.kind == "approval"
    assert salary() == 105


def test_two_writes_to_one_row_are_approved_one_after_the_other(chat, ann):
    both = [call("give_raise", person="Ann", amount=amount) for amount in (5, 20)]
    conversation = chat([give_raise], both, "done")
    conversation.send("go")
    assert conversation.approve().question.question == "Give Ann a raise of 20?"
    conversation.approve()
    assert salary() == 125


def test_permission_is_checked_again_at_the_click(chat, ann, user):
    guarded = tool(approval=True, permission="testapp.change_person")(give_raise.function)
    user.user_permissions.add(Permission.objects.get(codename="change_person"))
    conversation = chat([guarded], call("give_raise", person="Ann", amount=5), "not allowed")
    conversation.send("go")
    user.user_permissions.clear()
    assert conversation.approve().text == "not allowed"
    assert salary() == 100
    assert conversation.model.offered_tools == []


def test_a_row_that_changed_after_the_card_is_left_alone(chat, ann):
    conversation = chat([give_raise], call("give_raise", person="Ann", amount=5), "done")
    conversation.send("go")
    Person.objects.update(age=50)
    assert conversation.approve().steps[0].status == "error"
    assert salary() == 100


@pytest.mark.parametrize("fails", [False, True])
def test_an_async_write_is_one_transaction(chat, ann, fails):
    @tool(approval="Pay {person} on {day}?")
    async def pay(person: Someone, day: date):
        await Person.objects.filter(pk=person.pk).aupdate(salary=F("salary") + day.day)
        if fails:
            raise RuntimeError

    conversation = chat([pay], call("pay", person="Ann", day="2030-01-07"), "done")
    assert conversation.send("go").question.question == "Pay Ann on 2030-01-07?"
    reply = conversation.approve()
    assert salary() == (100 if fails else 107)
    assert LogEntry.objects.count() == (0 if fails else 1)
    assert bool(reply.write) != fails


def test_deleted_and_created_rows_are_in_the_admin_history(chat, ann):
    @tool(approval="Replace {person} with {name}?")
    def replace(person: Someone, name: str):
        person.delete()
        return Person.objects.create(name=name)

    conversation = chat([replace], call("replace", person="Ann", name="{person}"), "done")
    assert conversation.send("go").question.question == "Replace Ann with {person}?"
    conversation.approve()
    assert set(LogEntry.objects.values_list("object_repr", "action_flag")) == {
        ("Ann", DELETION),
        ("{person}", ADDITION),
    }


def test_a_row_that_is_saved_without_being_an_argument_is_in_the_admin_history(chat, ann):
    @tool(approval=True)
    def touch():
        ann.save()
        return ann

    conversation = chat([touch], call("touch"), "done")
    conversation.send("go")
    conversation.approve()
    assert list(LogEntry.objects.values_list("object_repr", "action_flag")) == [("Ann", CHANGE)]


def test_a_write_counts_as_made_when_its_commit_callback_fails(chat, ann, caplog):
    @tool(approval=True)
    def pay(person: Someone):
        Person.objects.update(salary=101)
        transaction.on_commit(lambda: 1 / 0)
        return "paid"

    conversation = chat([pay], call("pay", person="Ann"), "done")
    conversation.send("go")
    assert conversation.approve().steps[0].tool_output == "paid"
    assert salary() == 101
    assert "ZeroDivisionError" in caplog.text


class Payment(BaseModel):
    amount: int
    reference: UUID = Field(default_factory=uuid4)


def test_a_generated_default_is_the_one_that_the_card_showed(chat):
    @tool(approval=True)
    def pay(payment: Payment):
        return str(payment.reference)

    conversation = chat([pay], call("pay", amount=1), "done")
    shown = conversation.send("go").question.details[0].value
    assert conversation.approve().write.output in shown


def test_a_question_inside_a_write_does_not_prolong_its_approval(chat):
    @tool(approval=True)
    def pay(ctx):
        return ctx.ask("From?", [Candidate(id=1, label="Cash")])

    conversation = chat([pay], call("pay"), "done")
    assert conversation.send("go").question.expires_at == conversation.approve().question.expires_at
    assert conversation.choose(1).write.output == "1"


@pytest.mark.parametrize("error", [SystemExit, KeyboardInterrupt, StopIteration])
def test_no_exception_of_a_tool_ends_the_event_loop(chat, error):
    def leave():
        raise error

    assert chat([leave], call("leave"), "sorry").send("go").steps[0].status == "error"
