"""Tables with the indexes that a large project has."""

from django.db import models


class Client(models.Model):
    name = models.CharField(max_length=50, db_index=True)
    surname = models.CharField(max_length=50, db_index=True)
    email = models.EmailField(unique=True, null=True, blank=True)
    username = models.CharField(max_length=50, unique=True, null=True, blank=True)
    town = models.CharField(max_length=50)
    hidden = models.BooleanField(default=False)

    def __str__(self):
        return self.name


class Parcel(models.Model):
    code = models.CharField(max_length=100, unique=True)
    client = models.ForeignKey(Client, models.CASCADE, null=True, related_name="parcels")
    sent = models.DateTimeField(db_index=True)
    weight = models.IntegerField(default=1)
    hidden = models.BooleanField(default=False)

    def __str__(self):
        return self.code
