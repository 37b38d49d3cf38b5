import errno
import os
import re
import shutil
import socket
import sysconfig
import threading
import time
from argparse import ArgumentParser
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.db import DatabaseError
from filelock import Timeout

from analysis.datasets import Sample, read_dataset
from wbcportal.accounts.models import User
from wbcportal.audit import chain
from wbcportal.backup import nightly
from wbcportal.jobs.sweeper import HEARTBEAT, every, sweep
from wbcportal.ops import folders, installation, lan
from wbcportal.ops.command import PortalCommand
from wbcportal.ops.network import EVERYWHERE, in_url
from wbcportal.ops.processes import Supervisor

LOOPBACK = ("127.0.0.1", "localhost", "::1")


class Command(PortalCommand):
    help = "Starts the portal: the web server, the workers and the nightly backup. Ctrl-C stops them all."
    demo_help = "use a separate demo, with users and drawn smears"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--samples", type=Path, metavar="DIR", help="with --demo: also seed real smears from DIR")
        parser.add_argument("--lan", action="store_true", help="serve HTTPS on the local network, for phones too")
        parser.add_argument(
            "--host", metavar="H", help="the address to listen on (default: 127.0.0.1; with --lan, the private ones)"
        )
        parser.add_argument("--no-tls", action="store_true", help="allow a --host beyond loopback with no TLS proxy")
        parser.add_argument(
            "--port",
            type=int,
            default=installation.DEFAULT_PORT,
            metavar="N",
            help="0 takes any free one (default: %(default)s)",
        )
        parser.add_argument(
            "--workers",
            type=int,
            default=min(max((os.cpu_count() or 2) // 4, 1), 4),
            metavar="N",
            help="each uses up to four cores (default: %(default)s)",
        )

    def handle(self, host: str | None, port: int, workers: int, samples: Path | None, **options: Any) -> None:
        if samples and not settings.DEMO:
            raise CommandError("--samples needs --demo: sample smears never go among a laboratory's own.")
        if options["lan"] and (options["no_tls"] or settings.PUBLIC_URL):
            raise CommandError(
                "--lan serves HTTPS at an address of its own, so it goes with neither --no-tls nor WBC_URL."
            )
        self.lan = lan.Lan(host) if options["lan"] else None
        host = self.lan.place.listen[0] if self.lan else LOOPBACK[0] if host is None else host
        if in_the_clear(host) and not (self.lan or settings.DEMO or options["no_tls"]):
            raise CommandError(
                f"On {host}, passwords and patients' records would cross the network unencrypted. Add --lan; or put a "
                "TLS proxy in front and set WBC_URL to its https:// address; or, if you trust it, add --no-tls."
            )
        if workers < 1:
            raise CommandError("--workers must be at least 1, or nothing would be analysed.")
        real = read_dataset(samples, "test") if samples else []
        supervisor = Supervisor()
        supervisor.heed_signals()
        try:
            with folders.running_lock(settings.DATA_DIR), suppress(KeyboardInterrupt):
                self.run(supervisor, host, _free(host, port), workers, real)
        except Timeout:
            raise CommandError(f"This portal is already running, at {installation.address()}") from None

    def run(self, supervisor: Supervisor, host: str, port: int, workers: int, samples: list[Sample]) -> None:
        reachable = LOOPBACK[0] if host in EVERYWHERE else host
        installation.prepare()
        with ExitStack() as stack:
            stack.callback(_last_checkpoint)
            stack.enter_context(supervisor)
            if self.lan:
                self.lan.serve(supervisor, port)
            else:
                installation.note_address(f"http://{in_url(reachable)}:{port}")
                os.environ.setdefault("WBC_HOSTS", "*" if host in EVERYWHERE else in_url(reachable))
                supervisor.start_web(host, port)
            supervisor.start_workers(workers)
            threading.Thread(target=every, args=(HEARTBEAT, sweep), daemon=True).start()
            threading.Thread(target=every, args=(nightly.LOOK_EVERY, nightly.tend), daemon=True).start()
            sign_ins = self.sign_ins()
            while not _listening(reachable, port):
                supervisor.tend()
                time.sleep(0.05)
            self.stdout.write(f"\nwbcportal is running at {installation.address()}/\n\n{sign_ins}")
            if self.lan:
                self.stdout.write(self.lan.directions())
            if not (settings.DEMO or nightly.plan().get("folder")):
                self.stdout.write(
                    f"For nightly backups to another disk, run:\n  {_command()} backup FOLDER --nightly\n\n"
                )
            self.stdout.write(f"The data is in {settings.DATA_DIR}. Ctrl-C stops the portal.")
            if in_the_clear(host) and not self.lan:
                self.stdout.write("It listens beyond this computer without TLS: see docs/deployment.md.")
            if settings.DEMO:
                from wbcportal.ops import demo

                for _ in demo.seed_smears(samples, self.passwords):
                    supervisor.tend()
            while True:
                supervisor.tend()
                if self.lan and self.lan.follow(supervisor, port):
                    self.stdout.write(f"\nwbcportal is now at {installation.address()}/\n\n{self.lan.directions()}")
                time.sleep(0.2)

    def sign_ins(self) -> str:
        if settings.DEMO:
            from wbcportal.ops import demo

            self.passwords = demo.seed_users()
            demo.name_laboratory()
            rows = "".join(f"  {name:<12} {password}\n" for name, password in self.passwords.items())
            return f"Demo sign-ins (user name, password), new at each start:\n{rows}\n"
        if not User.objects.exists():
            return f"Make the first user at this one-time link:\n  {installation.first_user_link()}\n\n"
        return ""


def in_the_clear(host: str) -> bool:
    loopback = host in LOOPBACK or re.fullmatch(r"127(\.\d+){3}", host)
    return not loopback and not settings.PUBLIC_URL.startswith("https:")


def _command() -> str:
    """`scripts/start` puts it on nobody's PATH."""
    if shutil.which("wbcportal"):
        return "wbcportal"
    path = str(Path(sysconfig.get_path("scripts"), "wbcportal"))
    return f'"{path}"' if " " in path else path


def _last_checkpoint() -> None:
    with suppress(DatabaseError):  # the sweeper writes it at the next start
        chain.checkpoint()


def _free(host: str, port: int) -> int:
    """The port, once it is known to be free; for 0, any free one."""
    if not 0 <= port < 2**16:
        raise CommandError("--port takes 0 to 65535.")
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            return probe.getsockname()[1]
    except OSError as error:
        other = f"choose another, such as --port {port + 1 if 1024 <= port < 65535 else 8001}."
        if error.errno == errno.EADDRINUSE:
            raise CommandError(f"Port {port} is in use, perhaps by another portal. Stop that, or {other}") from None
        if isinstance(error, PermissionError):
            raise CommandError(f"This user may not listen on port {port}: {other}") from None
        raise CommandError(f"{host} is not an address of this computer. Name another with --host.") from None


def _listening(host: str, port: int) -> bool:
    try:
        socket.create_connection((host, port), timeout=1).close()
    except OSError:
        return False
    return True
