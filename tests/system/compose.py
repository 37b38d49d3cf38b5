"""docker-compose.yml's own commands, as processes on loopback. Each has a data folder of its own, like a machine."""

import itertools
import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import requests
import yaml
from botocore.exceptions import ClientError
from django.core.files.base import ContentFile

from tests.system.portal import COMMAND, Portal, wait_for
from tests.system.servers import program, running
from wbcportal.ops.s3 import Bucket

ROOT = Path(__file__).parents[2]
PORTS = itertools.count(20_000 + os.getpid() % 200 * 50)


def spare_port():
    """Below those that the system hands out, since it may be a while before its server starts."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", port := next(PORTS))):
            return port


def from_conda_forge(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed; .ci/run gets it only if micromamba is on PATH")


@contextmanager
def seaweed(folder):
    """An S3 store with one private bucket. Gives a function that waits for it, and gives the portal's variables."""
    keys = {"accessKey": "portal", "secretKey": "not-a-real-secret"}
    folder.mkdir()
    users = folder / "users.json"
    users.write_text(json.dumps({"identities": [{"name": "portal", "credentials": [keys], "actions": ["Admin"]}]}))
    ports = {
        f"{part}.port{kind}": spare_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    options = {"ip": "127.0.0.1", "ip.bind": "127.0.0.1", "master.telemetry": "false", "master.peers": "none"}
    options |= {"dir": folder, "s3": "true", "s3.config": users, "s3.port.iceberg": 0, "master.volumeSizeLimitMB": 64}
    options |= {"volume.max": 20, "volume.minFreeSpace": "100MiB"}
    arguments = [f"-{name}={value}" for name, value in (options | ports).items()]
    url = f"http://127.0.0.1:{ports['s3.port']}/smears/site-1"

    def writable():
        with suppress(OSError, ClientError):
            if requests.get(url).status_code == 403:
                store = Bucket(url, *keys.values(), "us-east-1")
                if not store.bucket.creation_date:
                    store.bucket.create()
                store.delete(store.save("probe", ContentFile(bytes(9999))))
                return True
        return False

    def ready():
        wait_for(writable, pause=0.2)
        return {"WBC_S3_URL": url, "WBC_S3_ACCESS_KEY": keys["accessKey"], "WBC_S3_SECRET_KEY": keys["secretKey"]}

    weed = from_conda_forge("weed")
    with running(weed, "server", *arguments, stop=signal.SIGKILL, cwd=folder, stderr=subprocess.DEVNULL):
        yield ready
    for port in ports.values():
        for leftover in Path("/tmp").glob(f"seaweedfs-*-{port}.sock"):
            leftover.unlink()


class Compose:
    """`dotenv` stands for the file .env. Only the addresses that Docker would provide are replaced."""

    def __init__(self, stack, folder, database_url, **dotenv):
        self.stack, self.folder = stack, folder
        self.ports = {name: spare_port() for name in ("http", "https", "web", "redis")}
        self.url = f"https://localhost:{self.ports['https']}"
        self.dotenv = {"POSTGRES_PASSWORD": "unused", "WBC_URL": f"{self.url}/"} | dotenv
        self.addresses = {
            "postgres://wbcportal@postgres/wbcportal": database_url,
            "redis://redis/": f"redis://127.0.0.1:{self.ports['redis']}/",
            **dict.fromkeys(("0.0.0.0:8000", "127.0.0.1:8000", "web:8000"), f"127.0.0.1:{self.ports['web']}"),
            "/etc/caddy": str(folder),
        }

    def service(self, name, machine):
        def value(match):
            given = self.dotenv.get(match[1])
            assert given or match[2] == "-", match[3]
            return given or match[3]

        text = re.sub(r"\$\{(\w+):([-?])([^}]*)}", value, (ROOT / "docker-compose.yml").read_text())
        (self.folder / machine).mkdir(parents=True, exist_ok=True)
        text = self._local(text).replace("/tmp/pulse", str(self.folder / machine / "pulse"))
        return yaml.safe_load(text)["services"][name]

    def machine(self, name, machine=None):
        """Where one can run a command, as with `docker compose exec`."""
        machine = machine or name
        variables = {key: str(value or "") for key, value in self.service(name, machine)["environment"].items()}
        portal = Portal(self.folder / machine, **variables, HOME=str(self.folder / machine), WBC_WORKER_NAME=machine)
        portal.env["PATH"] = os.pathsep.join([str(Path(COMMAND).parent), os.environ["PATH"]])
        if not self.dotenv.get("WBC_S3_URL") and not portal.folder.exists():  # the store is then a shared volume
            (self.folder / "store").mkdir(exist_ok=True)
            portal.folder.mkdir()
            (portal.folder / "files").symlink_to(self.folder / "store")
        return portal

    def start(self, name, machine=None):
        portal, command = self.machine(name, machine), shlex.split(self.service(name, machine or name)["command"])
        log = self.stack.enter_context(portal.log.open("a"))
        env = portal.env | {"PYTHONWARNINGS": "ignore:You're running the worker"}  # as root, unlike the image
        stop = signal.SIGQUIT if name == "web" else signal.SIGKILL
        return self.stack.enter_context(running(*command, env=env, stderr=log, stop=stop))

    def healthy(self, name, machine=None):
        check, env = self.service(name, machine or name)["healthcheck"]["test"], self.machine(name, machine).env
        return not subprocess.run(check, shell=True, env=env, capture_output=True).returncode

    def start_redis(self):
        server, *options = shlex.split(self.service("redis", "redis")["command"])
        listen = ["--bind", "127.0.0.1", "--port", self.ports["redis"]]
        return self.stack.enter_context(running(program(server), *options, *listen))

    def start_proxy(self):
        """Gives its authority's certificate. It is not started if it would ask anyone else for one."""
        proxy, config = self.machine("proxy"), self.folder / "Caddyfile"
        proxy.env |= dict.fromkeys(("XDG_DATA_HOME", "XDG_CONFIG_HOME"), proxy.env["HOME"])
        listen = f"admin off\n\tdefault_bind 127.0.0.1\n\thttp_port {self.ports['http']}"
        listen += f"\n\thttps_port {self.ports['https']}"
        config.write_text(self._local((ROOT / "deploy/Caddyfile").read_text()).replace("admin off", listen))
        adapted = json.loads(subprocess.check_output([program("caddy"), "adapt", "--config", config], env=proxy.env))
        policies = adapted["apps"]["tls"]["automation"]["policies"]
        assert {issuer["module"] for policy in policies for issuer in policy["issuers"]} == {"internal"}
        command, log = shlex.split(self.service("proxy", "proxy")["command"]), proxy.log.open("w")
        self.stack.enter_context(running(*command, env=proxy.env, stderr=self.stack.enter_context(log)))
        wait_for(lambda: "certificate obtained" in proxy.output)
        return str(self.folder / "proxy/caddy/pki/authorities/local/root.crt")

    def _local(self, text):
        return re.sub("|".join(map(re.escape, self.addresses)), lambda match: self.addresses[match[0]], text)
