from django.apps import AppConfig


class SmearsConfig(AppConfig):
    name = "wbcportal.smears"

    def ready(self) -> None:
        from wbcportal.jobs.queue import HANDLERS, Handler
        from wbcportal.smears.changes import changing, locked
        from wbcportal.smears.opinions import OPINION_JOB
        from wbcportal.smears.reassessing import REASSESSMENT_JOB
        from wbcportal.smears.refresh import ANALYSIS_JOB

        HANDLERS[ANALYSIS_JOB] = Handler("wbcportal.smears.analysing", changing)
        HANDLERS[REASSESSMENT_JOB] = Handler("wbcportal.smears.reassessing", locked)
        HANDLERS[OPINION_JOB] = Handler("wbcportal.smears.consulting", locked)
