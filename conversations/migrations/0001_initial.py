import uuid

import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import conversations.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Conversation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.CharField(
                        default=conversations.models.new_key,
                        max_length=64,
                        verbose_name="conversation id",
                    ),
                ),
                ("title", models.CharField(max_length=100, verbose_name="title")),
                ("topic_id", models.CharField(blank=True, max_length=128, verbose_name="topic")),
                ("archived", models.BooleanField(default=False, verbose_name="archived")),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="started"),
                ),
                (
                    "updated_at",
                    models.DateTimeField(
                        db_index=True,
                        default=django.utils.timezone.now,
                        verbose_name="last activity",
                    ),
                ),
                ("reviewed", models.BooleanField(default=False, verbose_name="reviewed")),
                ("flagged", models.BooleanField(default=False, verbose_name="flagged")),
                ("review_note", models.TextField(blank=True, verbose_name="note")),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="owner",
                    ),
                ),
            ],
            options={
                "verbose_name": "conversation",
                "verbose_name_plural": "conversations",
                "default_permissions": ("view", "change", "delete"),
            },
        ),
        migrations.CreateModel(
            name="Question",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "open"),
                            ("answered", "answered"),
                            ("superseded", "superseded"),
                            ("expired", "expired"),
                            ("outdated", "the record changed"),
                            ("archived", "archived"),
                        ],
                        default="open",
                        max_length=16,
                    ),
                ),
                (
                    "query",
                    models.CharField(
                        blank=True, help_text="The ambiguous name, folded.", max_length=200
                    ),
                ),
                ("paused", models.JSONField(encoder=conversations.models.ReadableJSON)),
                (
                    "first_message_id",
                    models.BigIntegerField(help_text="Where this run of questions began."),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "conversation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="questions",
                        to="conversations.conversation",
                    ),
                ),
            ],
            options={
                "verbose_name": "question",
                "verbose_name_plural": "questions",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Offer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("candidate_id", models.TextField(db_index=True)),
                ("label", models.TextField()),
                (
                    "question",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="offers",
                        to="conversations.question",
                    ),
                ),
            ],
            options={
                "verbose_name": "candidate",
                "verbose_name_plural": "candidates",
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="XiuxianChatMessage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[("user", "user"), ("assistant", "assistant")],
                        max_length=16,
                        verbose_name="role",
                    ),
                ),
                ("content", models.TextField(blank=True, verbose_name="content")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("running", "running"),
                            ("completed", "completed"),
                            ("awaiting_input", "asked a question"),
                            ("stopped", "stopped"),
                            ("failed", "failed"),
                            ("interrupted", "interrupted"),
                        ],
                        default="completed",
                        max_length=16,
                        verbose_name="status",
                    ),
                ),
                (
                    "metadata",
                    models.JSONField(
                        default=dict,
                        encoder=conversations.models.ReadableJSON,
                        verbose_name="metadata",
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(default=django.utils.timezone.now, verbose_name="time"),
                ),
                (
                    "rating",
                    models.CharField(
                        blank=True,
                        choices=[("up", "thumbs up"), ("down", "thumbs down")],
                        max_length=4,
                        verbose_name="feedback",
                    ),
                ),
                ("rating_comment", models.TextField(blank=True, verbose_name="feedback comment")),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="messages",
                        to="conversations.conversation",
                        verbose_name="conversation",
                    ),
                ),
            ],
            options={
                "verbose_name": "message",
                "verbose_name_plural": "messages",
                "default_permissions": ("view",),
            },
        ),
        migrations.CreateModel(
            name="Turn",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("running", "running"),
                            ("completed", "completed"),
                            ("awaiting_input", "asked a question"),
                            ("stopped", "stopped"),
                            ("failed", "failed"),
                            ("interrupted", "interrupted"),
                        ],
                        default="running",
                        max_length=16,
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
                ("idempotency_key", models.CharField(blank=True, max_length=255)),
                ("request_digest", models.CharField(blank=True, max_length=64)),
                (
                    "renewed_at",
                    models.DateTimeField(help_text="When its worker last showed that it is alive."),
                ),
                (
                    "read_at",
                    models.DateTimeField(
                        help_text="When another worker last had a reader.", null=True
                    ),
                ),
                ("stop_requested", models.BooleanField(default=False)),
                ("last_seq", models.PositiveIntegerField(null=True)),
                (
                    "transcript",
                    models.JSONField(default=dict, encoder=conversations.models.ReadableJSON),
                ),
                ("write", models.JSONField(encoder=conversations.models.ReadableJSON, null=True)),
                ("model", models.CharField(blank=True, max_length=200, verbose_name="model")),
                ("first_token_ms", models.PositiveIntegerField(null=True)),
                ("input_tokens", models.PositiveBigIntegerField(default=0)),
                ("output_tokens", models.PositiveBigIntegerField(default=0)),
                (
                    "conversation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="turns",
                        to="conversations.conversation",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "answer",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="turn",
                        to="conversations.xiuxianchatmessage",
                    ),
                ),
                (
                    "prompt",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="conversations.xiuxianchatmessage",
                    ),
                ),
            ],
            options={
                "verbose_name": "turn",
                "verbose_name_plural": "turns",
                "default_permissions": (),
            },
        ),
        migrations.AddField(
            model_name="question",
            name="message",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="question",
                to="conversations.xiuxianchatmessage",
            ),
        ),
        migrations.AddIndex(
            model_name="conversation",
            index=models.Index(fields=["user", "-updated_at"], name="chat_recent_per_user"),
        ),
        migrations.AddConstraint(
            model_name="conversation",
            constraint=models.UniqueConstraint(fields=("user", "key"), name="chat_key_per_user"),
        ),
        migrations.AddIndex(
            model_name="xiuxianchatmessage",
            index=models.Index(fields=["conversation", "id"], name="chat_message_order"),
        ),
        migrations.AddIndex(
            model_name="xiuxianchatmessage",
            index=models.Index(fields=["rating", "conversation"], name="chat_messages_by_rating"),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(fields=["conversation", "answer"], name="chat_turn_order"),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(fields=["user", "created_at"], name="chat_turns_per_user"),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(fields=["status", "conversation"], name="chat_turns_by_status"),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(fields=["model", "conversation"], name="chat_turns_by_model"),
        ),
        migrations.AddConstraint(
            model_name="turn",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status", "running")),
                fields=("conversation",),
                name="chat_one_running_turn",
            ),
        ),
        migrations.AddConstraint(
            model_name="turn",
            constraint=models.UniqueConstraint(
                condition=models.Q(("idempotency_key__gt", "")),
                fields=("user", "idempotency_key"),
                name="chat_idempotency_key_per_user",
            ),
        ),
        migrations.AddConstraint(
            model_name="question",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "open")),
                fields=("conversation",),
                name="chat_one_open_question",
            ),
        ),
    ]
