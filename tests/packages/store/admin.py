"""Each model with the ModelAdmin that its package recommends."""

from concurrency.admin import ConcurrentModelAdmin
from django.contrib import admin
from modeltranslation.admin import TranslationAdmin
from parler.admin import TranslatableAdmin
from polymorphic.admin import PolymorphicChildModelAdmin, PolymorphicParentModelAdmin
from safedelete.admin import SafeDeleteAdmin

from tests.packages.store import models

site = admin.AdminSite(name="store")
site.register(models.Dish, TranslationAdmin, list_display=["name"], search_fields=["name"])
site.register(models.Page, TranslatableAdmin, list_display=["title"])
site.register(models.Job, SafeDeleteAdmin)
site.register(models.Contract, ConcurrentModelAdmin, list_display=["name", "version"])
site.register(
    models.Vehicle,
    PolymorphicParentModelAdmin,
    child_models=[models.Truck, models.Bike],
    list_display=["name", "wheels"],
)
site.register([models.Truck, models.Bike], PolymorphicChildModelAdmin, base_model=models.Vehicle)
site.register(models.Trip)
site.register(models.Ticket, readonly_fields=["double"])
site.register([models.Client, models.Invoice, models.Employee, models.Place, models.Cafe])
site.register([getattr(models, n) for n in ("Team", "Player", "Booking") if hasattr(models, n)])
