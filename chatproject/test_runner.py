import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent


def run_pytest(arguments: list[str]) -> int:
    if not (CHECKOUT / "manage.py").exists():
        sys.exit("The tests are not part of the installed package. Run them in a checkout.")
    import pytest

    return pytest.main(["--ds=tests.settings", *arguments])
