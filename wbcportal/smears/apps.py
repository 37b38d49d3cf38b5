from django.apps import AppConfig


class SmearsConfig(AppConfig):
    name = "wbcportal.smears"

    def ready(self) -> None:
        from wbcportal.jobs import queue
        from wbcportal.jobs.models import Job
        from wbcportal.smears.changes import changing
        from wbcportal.smears.refresh import ANALYSIS_JOB

        # Only a worker pays for importing the engine.
        def run(job: Job) -> float | None:
            from wbcportal.smears import analysing

            return analysing.run(job)

        def prepare() -> None:
            from wbcportal.smears import analysing

            analysing.prepare()

        queue.HANDLERS[ANALYSIS_JOB] = queue.Handler(run, changing, prepare)
