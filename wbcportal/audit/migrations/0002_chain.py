"""Seals the events that were written before there was a chain."""

from typing import Any

from django.db import migrations, models

from wbcportal.audit import checkpoints, seals, triggers


def seal_events(apps: Any, editor: Any) -> None:
    events = apps.get_model("audit", "Event").objects.order_by("pk")
    if not (batch := list(events.values_list("pk", *seals.SEALED[:-1])[:5000])):
        return
    key, link = seals.make_key(), ""
    triggers.drop("audit_event")
    while batch:
        sealed = []
        for event, *values in batch:
            sealed.append((link, seal := seals.seal(key, [*values, link]), event))
            link = seals.link(event, seal)
        with editor.connection.cursor() as cursor:
            cursor.executemany("UPDATE audit_event SET follows = %s, seal = %s WHERE id = %s", sealed)
        batch = list(events.filter(pk__gt=event).values_list("pk", *seals.SEALED[:-1])[:5000])
    apps.get_model("audit", "End").objects.create(link=link)
    editor.connection.on_commit(lambda: checkpoints.save(link, key))


class Migration(migrations.Migration):
    dependencies = [("audit", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="End",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("link", models.CharField(max_length=100)),
            ],
        ),
        migrations.AlterField("event", "action", models.CharField(db_index=True, max_length=40)),
        migrations.AddField("event", "follows", models.TextField(blank=True)),
        migrations.AddField("event", "seal", models.CharField(default="", max_length=64), preserve_default=False),
        migrations.RunPython(seal_events),
    ]
