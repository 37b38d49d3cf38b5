from typing import Any

from django.core.management import BaseCommand

from wbcportal.jobs.worker import app
from wbcportal.ops.processes import follow_supervisor


class Command(BaseCommand):
    help = "Runs one Celery worker. Start more of them for more throughput."
    requires_system_checks: list[str] = []

    def handle(self, **options: Any) -> None:
        follow_supervisor()
        app.worker_main(["--quiet", "worker", "--without-gossip", "--without-mingle", "--without-heartbeat"])
