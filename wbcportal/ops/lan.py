"""`up --lan`: the address and certificate in use, which may both change while the portal runs."""

import io
import logging
import os
import sys
import time

import segno
from django.conf import settings
from django.core.management import CommandError

from wbcportal.ops import certificates, installation, network
from wbcportal.ops.processes import Supervisor

LOOK_EVERY = 30  # seconds

log = logging.getLogger(__name__)


class Lan:
    def __init__(self, host: str | None) -> None:
        if not (place := network.find(host, settings.MORE_HOSTS)):
            raise CommandError("This computer is on no private network. Connect it, or name its address with --host.")
        self.host, self.place, self.looked = host, place, time.monotonic()

    def serve(self, supervisor: Supervisor, port: int) -> None:
        self.server, self.authority = certificates.provide(self.place.names)
        names = [network.in_url(name) for name in self.place.names]
        self.url = f"https://{names[0]}:{port}"
        os.environ.update(WBC_LAN_URL=self.url, WBC_LAN_NAMES=",".join(names))
        installation.note_address(self.url)
        supervisor.start_web(",".join(self.place.listen), port)

    def follow(self, supervisor: Supervisor, port: int) -> bool:
        """Whether it had to serve anew: at another address, or with a renewed certificate."""
        if time.monotonic() < self.looked + LOOK_EVERY:
            return False
        self.looked, place = time.monotonic(), network.find(self.host, settings.MORE_HOSTS) or self.place
        try:
            server, _ = certificates.provide(place.names)
            if (place, server.fingerprint) == (self.place, self.server.fingerprint):
                return False
            self.place = place
            self.serve(supervisor, port)
        except OSError as error:
            log.warning("The certificate could not be renewed, which is tried again: %s", error)
            return False
        return True

    def directions(self) -> str:
        code = io.StringIO()
        segno.make_qr(f"{self.url}/").terminal(code, compact="utf" in sys.stdout.encoding.lower(), border=2)
        return (
            f"Scan this with a phone on the same network:\n{code.getvalue()}\n"
            "A browser warns of the certificate at first. Go on if its SHA-256 fingerprint is\n"
            f"  {self.server.fingerprint}\n"
            f"To end the warnings, install {self.url}/authority.crt (see docs/admin.md), whose fingerprint is\n"
            f"  {self.authority.fingerprint}\n\n"
        )
