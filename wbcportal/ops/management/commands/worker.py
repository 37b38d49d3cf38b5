from typing import Any

from wbcportal.jobs.worker import app
from wbcportal.ops.command import PortalCommand
from wbcportal.ops.processes import follow_supervisor


class Command(PortalCommand):
    help = "Runs one Celery worker. Start more of them for more throughput."

    def handle(self, **options: Any) -> None:
        follow_supervisor()
        app.worker_main(["--quiet", "worker", "--without-gossip", "--without-mingle", "--without-heartbeat"])
