"""Packages' admins have the rows of their own lists."""

from safedelete.admin import SafeDeleteAdminFilter

from agent import AdminTools
from tests.agent.admin.library import Desk
from tests.packages.store.admin import site
from tests.packages.store.models import Client, Job


def test_soft_deleted_rows_are_there_only_when_the_filter_asks(boss, monkeypatch):
    client = Client.objects.create(name="Ann")
    jobs = [Job.objects.create(name=name, client=client, hours=1) for name in "abc"]
    jobs[0].delete()
    monkeypatch.setattr(site.get_model_admin(Job), "list_filter", [SafeDeleteAdminFilter])
    desk = Desk(boss, AdminTools(site))
    assert desk.rows("SELECT count(*) FROM job") == [[2]]
    assert desk.rows('SELECT name FROM "job?deleted=Deleted Only"') == [["a"]]
