"""Migrations and compiled translations are committed, so they can fall behind."""

import subprocess

import pytest
from django.core.management import call_command

from tests.support.machine import program
from tests.support.servers import ROOT


def test_no_migration_is_missing(committed):
    call_command("makemigrations", "conversations", "sect", check=True, dry_run=True)


@pytest.mark.parametrize("app", ["agent", "conversations", "chatproject/sect"])
def test_the_chinese_catalogue_is_complete_and_compiled(app):
    source = ROOT / app / "locale/zh_Hans/LC_MESSAGES/django.po"
    compiled = subprocess.run(
        [program("msgfmt"), "--statistics", "-o", "-", source],
        capture_output=True,
        env={},
        check=True,
    )
    assert compiled.stderr.endswith(b" translated messages.\n")
    assert b"," not in compiled.stderr
    assert compiled.stdout == source.with_suffix(".mo").read_bytes()
