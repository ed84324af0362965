from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("conversations", "0011_client")]

    operations = [
        migrations.RenameModel("Setback", "Problem"),
        migrations.RenameIndex("problem", "chat_problems_by_kind", "chat_setbacks_by_kind"),
        migrations.AlterField(
            "problem",
            "conversation",
            models.ForeignKey("conversations.conversation", models.CASCADE, "problems"),
        ),
    ]
