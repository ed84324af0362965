"""An upload and its answer, for the schema."""

from typing import Any, get_args

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers as s

from agent.files.sheets import Kind


@extend_schema_field(OpenApiTypes.BINARY)
class BinaryField(s.FileField):
    """A file's bytes, whatever the host project's SPECTACULAR_SETTINGS say."""


class UploadRequest(s.Serializer[Any]):
    """One file of up to 10 MB and 100,000 rows."""

    file = BinaryField()


class FileColumn(s.Serializer[Any]):
    """A header, and the kind of the cells below it."""

    name = s.CharField()
    kind = s.ChoiceField(get_args(Kind))


class FileSheet(s.Serializer[Any]):
    """A sheet that has rows."""

    name = s.CharField(help_text="Empty for a CSV file.")
    rows = s.IntegerField()
    columns = FileColumn(many=True)
    notes = s.ListField(child=s.CharField(), help_text="What to tell the user about its reading.")


class UploadedFile(s.Serializer[Any]):
    """A file whose `id` can go into a message's `files`."""

    id = s.UUIDField()
    name = s.CharField()
    size = s.IntegerField()
    sheets = FileSheet(many=True)
