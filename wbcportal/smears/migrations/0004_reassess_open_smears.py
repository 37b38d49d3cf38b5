"""Has the workers give open smears their calls, reference intervals and changes since the last result."""

from typing import Any

from django.db import migrations


def enqueue(apps: Any, editor: Any) -> None:
    smears, job = apps.get_model("smears", "Smear").objects, apps.get_model("jobs", "Job")
    waiting = smears.filter(status__in=["empty", "analysing", "failed", "ready"]).values_list("pk", "urgency")
    jobs = [
        job(kind="reassessment", subject=pk, state="waiting", priority=0 if urgent else -1) for pk, urgent in waiting
    ]
    job.objects.bulk_create(jobs, ignore_conflicts=True)


class Migration(migrations.Migration):
    dependencies = [("jobs", "0001_initial"), ("smears", "0003_versions_and_calls")]

    operations = [migrations.RunPython(enqueue)]
