"""The sample sect. Everyone and everything in it is invented."""

import csv
from collections.abc import Iterator
from importlib.resources import files
from typing import Any

from django.db import transaction

from chatproject.sect.models import Cultivator, Peak, Scroll

PEAKS = {
    "主峰": "Main Peak",
    "丹峰": "Alchemy Peak",
    "剑峰": "Sword Peak",
    "炼峰": "Forge Peak",
    "符峰": "Talisman Peak",
    "灵兽峰": "Beast Peak",
    "暗堂": "Shadow Hall",
}


def read_rows(name: str) -> Iterator[dict[str, str]]:
    """The rows of one of the sample's CSV files."""
    return csv.DictReader((files(__name__) / name).read_text("utf-8").splitlines())


@transaction.atomic
def load_sample() -> None:
    """Add the peaks, the roster and the library."""
    peaks = {
        name: Peak.objects.get_or_create(
            name=name, defaults={"english_name": english, "secret": name == "暗堂"}
        )[0]
        for name, english in PEAKS.items()
    }

    def rows(name: str) -> Iterator[dict[str, Any]]:
        for row in read_rows(name):
            yield row | {"peak": peaks[row["peak"]]}

    Cultivator.objects.bulk_create(Cultivator(**row) for row in rows("cultivators.csv"))
    if not Scroll.objects.exists():
        Scroll.objects.bulk_create(Scroll(**row) for row in rows("scrolls.csv"))
