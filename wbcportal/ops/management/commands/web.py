import sys
from argparse import ArgumentParser
from functools import partial
from typing import Any

import waitress
from django.conf import settings
from django.core.servers.basehttp import get_internal_wsgi_application
from waitress.channel import HTTPChannel

from wbcportal.ops import bodies, tls
from wbcportal.ops.command import PortalCommand
from wbcportal.ops.processes import follow_supervisor


class Command(PortalCommand):
    help = "The web server that `up` starts."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("host")
        parser.add_argument("port", type=int)

    def handle(self, host: str, port: int, **options: Any) -> None:
        follow_supervisor()
        if sys.platform == "darwin":  # where a process gets 256 open files, which is fewer than its connections
            import resource

            resource.setrlimit(resource.RLIMIT_NOFILE, (1024, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
        application = get_internal_wsgi_application()
        HTTPChannel.parser_class = bodies.Parser
        serve = partial(tls.serve, certificate=settings.LAN_SERVER_KEY) if settings.LAN_URL else waitress.serve
        serve(
            application,
            host=host,
            port=port,
            threads=4,
            max_request_body_size=bodies.MAX_BODY,
            recv_bytes=2**18,  # at its own 8 KB, a photo takes hundreds of turns of the loop
            connection_limit=450,  # a browser keeps six open; Windows can watch 512
            clear_untrusted_proxy_headers=not settings.SECURE_PROXY_SSL_HEADER,  # it would drop X-Forwarded-Proto
            _quiet=True,
        )
