from modeltranslation.translator import TranslationOptions, register

from tests.packages.store.models import Dish


@register(Dish)
class DishTranslation(TranslationOptions):
    fields = ("name",)
