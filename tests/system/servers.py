"""Throwaway PostgreSQL and Redis servers on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.system.portal import wait_for


def program(*names, also=()):
    """Its path. Without it the test is skipped, except in CI, where it must run."""
    search = os.pathsep.join([*map(str, also), os.environ["PATH"]])
    if path := next(filter(None, (shutil.which(name, path=search) for name in names)), None):
        return Path(path)
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{names[0]} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running(*command, stop=signal.SIGTERM, **options):
    with subprocess.Popen([str(part) for part in command], stdout=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.send_signal(stop)


@contextmanager
def postgresql():
    tools = program("initdb", also=sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)).resolve().parent
    port, owner = str(free_port()), "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, owner)
        options = {"user": owner, "cwd": folder, "stderr": subprocess.DEVNULL}
        init = [tools / "initdb", "-D", folder, "-U", "wbc", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(init, check=True, stdout=subprocess.DEVNULL, **options)
        listen = ["-h", "127.0.0.1", "-p", port, "-k", folder]
        with running(tools / "postgres", "-D", folder, *listen, stop=signal.SIGINT, **options):
            wait_for(lambda: not subprocess.call([tools / "pg_isready", "-q", "-h", "127.0.0.1", "-p", port]))
            yield f"postgres://wbc@127.0.0.1:{port}/postgres"


def redis(port):
    return running(program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", "")
