"""The export job: it makes the file, and comes back to delete it."""

import tempfile
from collections.abc import Iterable, Iterator
from typing import TypeVar
from uuid import uuid4

from django.core.files import File
from django.core.files.storage import default_storage
from django.utils import timezone

from wbcportal.cohorts import files, table
from wbcportal.cohorts.image_set import write_image_set
from wbcportal.cohorts.models import KEPT, Export, Kind
from wbcportal.jobs import queue
from wbcportal.jobs.models import Job
from wbcportal.jobs.worker import pauses

T = TypeVar("T")


def run(job: Job) -> float | None:
    export = Export.objects.get(pk=job.subject)
    if timezone.now() >= export.asked_at + KEPT:
        export.file.delete()
        return None
    if not export.file:
        _make(export, job)
    return max((export.asked_at + KEPT - timezone.now()).total_seconds(), 0)


def _make(export: Export, job: Job) -> None:
    row = Export.objects.filter(pk=export.pk)
    pause = pauses(job, lambda done: row.update(done=min(done, export.total)))

    def counted(smears: Iterable[T]) -> Iterator[T]:
        for done, smear in enumerate(smears):
            pause(done)
            yield smear

    rows = counted(table.rows(export.filters, identified=export.identified))
    with tempfile.TemporaryFile() as file:
        if export.kind == Kind.IMAGES:
            list(counted(write_image_set(file, export.filters)))
        elif export.kind == Kind.XLSX:
            files.write_xlsx(file, rows, identified=export.identified)
        else:
            file.writelines(text.encode() for text in files.as_csv(rows, identified=export.identified))
        name = default_storage.save(f"exports/{uuid4()}", File(file))
    with queue.saving(job):
        row.update(file=name, done=export.total)
