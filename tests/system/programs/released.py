"""Fills an empty database and data folder as version 0.1.0 left them. `released.json` is that version's own output."""

import base64
import json
from pathlib import Path

import django
from django.conf import settings
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader

APPS = ("audit", "accounts", "lab", "jobs", "smears")

if __name__ == "__main__":
    django.setup()
    for app in APPS:
        call_command("migrate", app, "0001", verbosity=0)
    models = MigrationLoader(connection).project_state([(app, "0001_initial") for app in APPS]).apps
    stored = json.loads(Path(__file__).with_suffix(".json").read_text())
    with transaction.atomic(), connection.cursor() as cursor:
        for row in stored["rows"]:
            model = models.get_model(row["model"])
            fields = {model._meta.get_field(name): value for name, value in row["fields"].items()}
            model.objects.create(pk=row["pk"], **{f.attname: f.to_python(value) for f, value in fields.items()})
        used = {models.get_model(row["model"]) for row in stored["rows"]}
        for statement in connection.ops.sequence_reset_sql(no_style(), used):
            cursor.execute(statement)
    for name, data in stored["files"].items():
        (settings.MEDIA_ROOT / name).parent.mkdir(parents=True, exist_ok=True)
        (settings.MEDIA_ROOT / name).write_bytes(base64.b64decode(data))
