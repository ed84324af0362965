"""`manage.py check_chat_model`"""

import asyncio
from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.core.management.base import BaseCommand, CommandError
from django.utils import translation

from agent.providers.checkup import Checkup, Finding
from conversations import conf


class Command(BaseCommand):
    """Lets an operator find a wrong set-up before the users do."""

    help = "Try the configured model: a stream, thinking off and on, a tool call and its follow-up."
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        """Add --timeout."""
        parser.add_argument(
            "--timeout", type=float, default=50, help="Seconds for all the checks. Default: 50."
        )

    def handle(self, *args: Any, timeout: float, **options: Any) -> None:
        """Print each finding. Raises CommandError if the chat would not work."""
        findings: list[Finding] = []
        styles = {"ok": self.style.SUCCESS, "note": self.style.WARNING, "failed": self.style.ERROR}

        def report(finding: Finding) -> None:
            findings.append(finding)
            verdict = styles[finding.verdict](f"{finding.verdict:6}")
            self.stdout.write(f"{verdict}  {finding.subject}: {finding.text}")
            self.stdout.flush()

        try:
            provider = conf.provider()
            address = provider.load().base_url
        except ImproperlyConfigured as error:
            raise CommandError(f"{error} See docs/models.md.") from error
        if not conf.config().model and not address:
            raise CommandError(f"CHAT_MODEL is not set, and {provider.name} has no server to try.")
        self.stdout.write(f"Checking {provider.name}")
        with translation.override("en"):
            asyncio.run(Checkup(provider, report).run(timeout))
        if any(finding.verdict == "failed" for finding in findings):
            raise CommandError(f"{provider.name} is not ready for the chat.")
        self.stdout.write(f"{provider.name} is ready for the chat.")
