from typing import Any

from django.db import migrations

from wbcportal.smears.search import bare


def fill(apps: Any, schema_editor: Any) -> None:
    patients = apps.get_model("smears", "Patient").objects
    rows = [(bare(key), pk) for pk, key in patients.values_list("pk", "mrn_key")]
    with schema_editor.connection.cursor() as cursor:
        cursor.executemany("UPDATE smears_patient SET mrn_bare = %s WHERE id = %s", rows)


class Migration(migrations.Migration):
    dependencies = [("smears", "0007_merges")]
    operations = [migrations.RunPython(fill, migrations.RunPython.noop)]
