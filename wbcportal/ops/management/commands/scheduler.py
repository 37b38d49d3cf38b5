import threading
from typing import Any

from django.core.management import BaseCommand

from wbcportal.backup import nightly
from wbcportal.jobs.sweeper import HEARTBEAT, every, sweep


class Command(BaseCommand):
    help = "Requeues the jobs of dead workers, wakes workers for waiting jobs, and makes the nightly backup."
    requires_system_checks: list[str] = []

    def handle(self, **options: Any) -> None:
        threading.Thread(target=every, args=(nightly.LOOK_EVERY, nightly.tend), daemon=True).start()
        every(HEARTBEAT, sweep)
