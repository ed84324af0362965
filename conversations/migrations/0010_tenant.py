from django.conf import settings
from django.db import migrations, models

import conversations.fields


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0009_drop_filters_of_paused_calls"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="conversation",
            name="tenant",
            field=conversations.fields.ExactCharField(editable=False, max_length=100, null=True),  # type: ignore[misc]
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(fields=["tenant", "-updated_at"], name="chat_recent_per_tenant"),
        ),
    ]
