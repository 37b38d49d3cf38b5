"""gunicorn's settings: `gunicorn --config python:wbcportal.ops.serving`. WEB_CONCURRENCY sets its processes."""

from typing import Any

from gunicorn.glogging import Logger

from wbcportal.ops.logs import Json


class JsonLogger(Logger):
    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        for handler in self.error_log.handlers:
            handler.setFormatter(Json())


wsgi_app = "wbcportal.wsgi"
threads = 8
logger_class = JsonLogger
control_socket_disable = True
