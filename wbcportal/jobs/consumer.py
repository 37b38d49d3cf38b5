"""How a worker waits for a broker that is away."""

import logging

from celery.worker.consumer import Consumer
from celery.worker.state import maybe_shutdown
from kombu import Connection

log = logging.getLogger(__name__)


class Eager(Consumer):
    """Celery's pauses between attempts grow to half a minute, and no setting shortens them."""

    def ensure_connected(self, conn: Connection) -> Connection:
        def complain(error: Exception, pause: float) -> None:
            log.warning("Cannot reach the broker (%s), so no job is started.", type(error).__name__)

        return conn.ensure_connection(complain, interval_start=2, interval_step=0, callback=maybe_shutdown)
