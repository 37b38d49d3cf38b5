from collections.abc import Iterator
from contextlib import contextmanager

from django.apps import AppConfig
from django.db import transaction


class QualityConfig(AppConfig):
    name = "wbcportal.quality"

    def ready(self) -> None:
        from wbcportal.jobs.queue import HANDLERS, Handler
        from wbcportal.lab.actions import locked_site
        from wbcportal.quality.models import FIT_JOB

        @contextmanager
        def changing(model: int) -> Iterator[object]:
            with transaction.atomic():
                yield locked_site()

        HANDLERS[FIT_JOB] = Handler("wbcportal.quality.fitting", changing)
