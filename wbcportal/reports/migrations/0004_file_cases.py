import json
from typing import Any

from django.db import migrations
from django.db.models import Exists, OuterRef


def file_cases(apps: Any, editor: Any) -> None:
    from wbcportal.reports.cases import case_of

    reports, cases = apps.get_model("smears", "Report").objects, apps.get_model("reports", "Case").objects
    later = reports.filter(smear=OuterRef("smear"), version__gt=OuterRef("version"))
    for report in reports.filter(~Exists(later), status__in=["final", "amended"]).iterator(200):
        cases.create(**case_of(report, json.loads(report.snapshot)))


class Migration(migrations.Migration):
    dependencies = [("reports", "0003_statistics")]
    operations = [migrations.RunPython(file_cases, migrations.RunPython.noop)]
