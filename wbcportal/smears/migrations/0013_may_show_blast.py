from typing import Any

from django.db import migrations, models


def fill(apps: Any, schema_editor: Any) -> None:
    warning = "It may show a blast: look at it, and exclude it once you have a better one."
    apps.get_model("smears", "Image").objects.filter(problem__endswith=warning).update(may_show_blast=True)


class Migration(migrations.Migration):
    dependencies = [("smears", "0012_promised_names")]
    operations = [
        migrations.AddField("image", "may_show_blast", models.BooleanField(default=False)),
        migrations.RunPython(fill, migrations.RunPython.noop),
    ]
