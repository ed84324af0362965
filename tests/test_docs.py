"""The curl examples in the docs, run as pasted. In their output, … stands for any text."""

import re
import subprocess

import pytest

from tests.support.machine import program
from tests.support.servers import ROOT


@pytest.mark.parametrize("page", ["README.md", "README.zh-CN.md", "docs/api.md"])
def test_the_curl_examples(demo, page):
    program("curl")
    text = (ROOT / page).read_text("utf-8")
    examples = re.findall(r"^(?:\$ )?(curl .*)\n((?:(?!\$ |```|curl ).*\n)*)", text, re.M)
    assert examples
    for command, shown in examples:
        command = (
            command.replace("http://127.0.0.1:8000", demo.server.url) + " --fail --noproxy '*'"
        )
        output = subprocess.run(
            command, shell=True, capture_output=True, text=True, check=True
        ).stdout
        lines = (".*".join(map(re.escape, line.split("…"))) for line in shown.splitlines())
        assert re.search(r"(?s:.*)".join(f"^{line}$" for line in lines), output, re.M), output


def test_links_between_pages_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(
            r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
        ):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
                assert anchor in [h.lower().replace(" ", "-") for h in headings], (
                    f"{page.name}: {anchor}"
                )
