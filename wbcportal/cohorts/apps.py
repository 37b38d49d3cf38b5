from django.apps import AppConfig
from django.db import transaction


class CohortsConfig(AppConfig):
    name = "wbcportal.cohorts"

    def ready(self) -> None:
        from wbcportal.cohorts.models import EXPORT_JOB
        from wbcportal.jobs.queue import HANDLERS, Handler

        HANDLERS[EXPORT_JOB] = Handler("wbcportal.cohorts.exporting", lambda export: transaction.atomic())
