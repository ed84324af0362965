"""Models unlike the sect's: integer, UUID and string keys, and every kind of relation."""

import uuid

from django.db import models

from tests.testapp import indexed_models, shop_models  # noqa: F401
from tests.testapp.tenants import TenantManager


class Team(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.CharField(max_length=50)
    budget_code = models.CharField(max_length=50, default="B-SECRET")

    def __str__(self):
        return self.name


class Skill(models.Model):
    code = models.CharField(primary_key=True, max_length=20)
    name = models.CharField(max_length=50)

    def __str__(self):
        return self.name


class Person(models.Model):
    name = models.CharField(max_length=50)
    level = models.CharField(
        max_length=1, choices={"j": "Junior", "s": "Senior", "c": "Chief"}, default="j"
    )
    age = models.IntegerField(null=True)
    joined = models.DateTimeField(null=True)
    salary = models.IntegerField(default=987654)
    hidden = models.BooleanField(default=False)
    team = models.ForeignKey(Team, models.CASCADE, null=True, related_name="members")
    boss = models.ForeignKey("self", models.SET_NULL, null=True)
    skills = models.ManyToManyField(Skill)

    def __str__(self):
        return self.name


class Alias(models.Model):
    person = models.ForeignKey(Person, models.CASCADE, related_name="aliases")
    name = models.CharField(max_length=50)

    def __str__(self):
        return self.name


class Office(models.Model):
    number = models.IntegerField(unique=True)
    name = models.CharField(max_length=50)

    def __str__(self):
        return self.name


class Lab(Office):
    pass


class LiveNotes(models.Manager):
    def get_queryset(self):
        return super().get_queryset().filter(deleted=False)


class Desk(models.Model):
    name = models.CharField(max_length=50)
    office = models.ForeignKey(Office, models.CASCADE, to_field="number")
    lab = models.ForeignKey(Lab, models.CASCADE, null=True, related_name="+")

    class Meta:
        ordering = ["notes__text"]

    def __str__(self):
        return self.name


class Note(models.Model):
    desk = models.ForeignKey(Desk, models.CASCADE, related_name="notes")
    text = models.TextField()
    deleted = models.BooleanField(default=False)
    objects = LiveNotes()

    def __str__(self):
        return self.text


class Colour:
    """A value with the default repr, which differs for each instance."""

    def __init__(self, name):
        self.name = name


class ColourField(models.CharField):
    def from_db_value(self, value, expression, connection):
        return Colour(value)

    def get_prep_value(self, value):
        return getattr(value, "name", value)


class Ticket(models.Model):
    tenant = models.CharField(max_length=10)
    title = models.CharField(max_length=50)
    colour = ColourField(max_length=10, default="red")
    objects = TenantManager()

    def __str__(self):
        return self.title
