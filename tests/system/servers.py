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


def launch_chromium(playwright):
    # The first is Chromium without its windows, for half the work.
    path = program("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    return playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])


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


def postgresql_cluster(folder, port):
    """Makes one in a new folder. Gives the command that serves it, that command's options, and its address."""
    tools = program("initdb", also=sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)).resolve().parent
    owner = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    folder.mkdir(mode=0o700, exist_ok=True)
    if owner:
        shutil.chown(folder, owner)
    options = {"user": owner, "cwd": folder}
    init = [tools / "initdb", "-D", folder, "-U", "wbc", "-A", "trust", "-E", "UTF8", "--no-sync"]
    subprocess.run(init, check=True, capture_output=True, **options)
    command = [tools / "postgres", "-D", folder, "-h", "127.0.0.1", "-p", port, "-k", folder]
    return command, options, f"postgres://wbc@127.0.0.1:{port}/postgres"


@contextmanager
def postgresql():
    with tempfile.TemporaryDirectory() as folder:
        command, options, url = postgresql_cluster(Path(folder), free_port())
        with running(*command, stop=signal.SIGINT, stderr=subprocess.DEVNULL, **options):
            wait_for(lambda: not subprocess.call([command[0].with_name("pg_isready"), "-q", "-d", url]))
            yield url


def redis_command(port):
    return [program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]


def redis(port):
    return running(*redis_command(port))
