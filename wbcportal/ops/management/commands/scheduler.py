from typing import Any

from django.core.management import BaseCommand

from wbcportal.jobs.sweeper import HEARTBEAT, every, sweep


class Command(BaseCommand):
    help = "Requeues the jobs of dead workers, and wakes workers for jobs whose message was lost."
    requires_system_checks: list[str] = []

    def handle(self, **options: Any) -> None:
        every(HEARTBEAT, sweep)
