from django.apps import AppConfig


class IntakeConfig(AppConfig):
    name = "wbcportal.intake"

    def ready(self) -> None:
        from wbcportal.intake.batches import locked
        from wbcportal.intake.models import FILING_JOB
        from wbcportal.jobs.queue import HANDLERS, Handler

        HANDLERS[FILING_JOB] = Handler("wbcportal.intake.filing", locked)
