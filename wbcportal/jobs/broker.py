"""The Celery app, on Redis or on an SQLite file of its own."""

import logging
import sqlite3
from contextlib import closing

from celery import Celery
from django.conf import settings

WAKE = "wbcportal.work"
EMBEDDED = settings.DATA_DIR / "broker.sqlite3"

log = logging.getLogger(__name__)
app = Celery("wbcportal", broker=settings.REDIS_URL or f"sqla+sqlite:///{EMBEDDED}", fixups=[])
app.conf.update(
    task_ignore_result=True,
    task_publish_retry=False,
    worker_pool="solo",  # ONNX Runtime hangs after a fork; the analysis has threads of its own
    worker_concurrency=1,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
)
if settings.REDIS_URL:
    # No message needs redelivery, and a worker whose acknowledgement fails never takes another.
    app.conf.broker_transport_options = {"socket_connect_timeout": 1, "socket_timeout": 5, "ack_emulation": False}
else:
    from kombu.transport.sqlalchemy import Transport

    Transport.polling_interval = 0.1  # it cannot be given as an option


def wake() -> None:
    """Tell a worker to look at the job table. If the message is lost, the sweeper sends another."""
    try:
        with app.connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            app.send_task(WAKE, connection=connection, ignore_result=True)
    except Exception as error:
        log.warning("Could not reach the broker (%s); the job waits in the database.", type(error).__name__)


def forget_delivered() -> None:
    """The embedded transport never deletes a message."""
    if not settings.REDIS_URL:
        with closing(sqlite3.connect(EMBEDDED)) as database, database:
            database.execute("DELETE FROM kombu_message WHERE NOT visible")
