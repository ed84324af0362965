from concurrency.fields import AutoIncVersionField
from django.db import connection, models
from django.db.models.functions import Lower, Now
from django_countries.fields import CountryField
from djmoney.models.fields import MoneyField
from encrypted_fields import fields as encrypted
from parler.models import TranslatableModel, TranslatedFields
from phonenumber_field.modelfields import PhoneNumberField
from polymorphic.models import PolymorphicModel
from safedelete.models import SafeDeleteModel
from taggit.managers import TaggableManager


class Named(models.Model):
    name = models.CharField(max_length=50)

    class Meta:
        abstract = True

    def __str__(self):
        return self.name


class Client(Named):
    city = models.CharField(max_length=50, blank=True)
    tags = TaggableManager(blank=True)


class Invoice(Named):
    client = models.ForeignKey(Client, models.CASCADE, related_name="invoices")
    total = MoneyField(max_digits=12, decimal_places=2, default_currency="EUR")
    fee = MoneyField(max_digits=12, decimal_places=2, default_currency="EUR", null=True, blank=True)


class Payment(Named):
    amount = models.DecimalField(max_digits=12, decimal_places=2)
    currency = models.CharField(max_length=3)


class Job(SafeDeleteModel, Named):
    client = models.ForeignKey(Client, models.CASCADE, related_name="jobs")
    hours = models.IntegerField()


class Step(Named):
    job = models.ForeignKey(Job, models.CASCADE, related_name="steps")


class Dish(Named):
    price = models.IntegerField(default=1)


class Page(TranslatableModel):
    translations = TranslatedFields(title=models.CharField(max_length=50))


class Serving(models.Model):  # noqa: DJ008
    pk = models.CompositePrimaryKey("dish", "day")
    dish = models.ForeignKey(Dish, models.CASCADE, related_name="servings")
    day = models.DateField()
    portions = models.IntegerField()


class Employee(Named):
    note = encrypted.EncryptedCharField(max_length=50, blank=True, null=True)
    salary = encrypted.EncryptedIntegerField(blank=True, null=True)
    extra = encrypted.EncryptedJSONField(blank=True, default=dict)


class Trip(Named):
    home = CountryField(blank=True)
    stops = CountryField(multiple=True, blank=True)
    phone = PhoneNumberField(blank=True, region="US")


class Contract(Named):
    version = AutoIncVersionField()


class Vehicle(PolymorphicModel, Named):
    wheels = models.IntegerField(default=4)


class Truck(Vehicle):
    load = models.IntegerField(default=0)


class Bike(Vehicle):
    gears = models.IntegerField(default=1)


class Place(Named):
    pass


class Cafe(Place):
    seats = models.IntegerField(default=0)


class Ticket(Named):
    state = models.CharField(max_length=10, db_default="open")
    code = models.CharField(max_length=10, db_default=Lower(models.Value("NEW")))
    opened = models.DateTimeField(db_default=Now())
    points = models.IntegerField(db_default=3)
    double = models.GeneratedField(
        expression=models.F("points") * 2, output_field=models.IntegerField(), db_persist=True
    )
    spent = models.DurationField(null=True, blank=True)


if hasattr(models, "DB_SET_NULL"):

    class Team(Named):
        pass

    class Player(Named):
        team = models.ForeignKey(Team, models.DB_SET_NULL, null=True)


if connection.vendor == "postgresql":
    from django.contrib.postgres import fields as postgres

    class Booking(Named):
        guests = postgres.ArrayField(models.CharField(max_length=20), default=list, blank=True)
        rooms = postgres.ArrayField(models.IntegerField(), default=list, blank=True)
        days = postgres.DateRangeField(null=True, blank=True)
        budget = postgres.DecimalRangeField(null=True, blank=True)
