from django.db import migrations

import conversations.fields


class Migration(migrations.Migration):
    dependencies = [
        ("conversations", "0010_tenant"),
    ]

    operations = [
        migrations.AddField(
            model_name="conversation",
            name="client",
            field=conversations.fields.ExactCharField(default="", editable=False, max_length=100),
        ),
    ]
