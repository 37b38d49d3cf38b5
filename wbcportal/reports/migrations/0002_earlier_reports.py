"""Lists the reports that were signed before there was an outbox as unsent, so that an admin can send them."""

from typing import Any

from django.db import migrations


def list_unsent(apps: Any, editor: Any) -> None:
    reports, delivery = apps.get_model("smears", "Report").objects, apps.get_model("reports", "Delivery")
    earlier = reports.filter(smear__synthetic=False).order_by("pk").values_list("pk", flat=True)
    delivery.objects.bulk_create([delivery(report_id=pk, state="unsent") for pk in earlier], ignore_conflicts=True)


class Migration(migrations.Migration):
    dependencies = [("reports", "0001_initial")]

    operations = [migrations.RunPython(list_unsent)]
