import threading
from typing import Any

from wbcportal.backup import nightly
from wbcportal.jobs.sweeper import HEARTBEAT, every, sweep
from wbcportal.ops.command import PortalCommand


class Command(PortalCommand):
    help = "Requeues the jobs of dead workers, wakes workers for waiting jobs, and makes the nightly backup."

    def handle(self, **options: Any) -> None:
        threading.Thread(target=every, args=(nightly.LOOK_EVERY, nightly.tend), daemon=True).start()
        every(HEARTBEAT, sweep)
