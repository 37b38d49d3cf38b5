from django.apps import AppConfig
from django.db import transaction


class ReportsConfig(AppConfig):
    name = "wbcportal.reports"

    def ready(self) -> None:
        from wbcportal.jobs.queue import HANDLERS, Handler
        from wbcportal.reports.outbox import DELIVERY_JOB

        HANDLERS[DELIVERY_JOB] = Handler("wbcportal.reports.delivering", lambda outbox: transaction.atomic())
