"""The portal on each of its two stacks, as processes that can be killed and that come back."""

import signal
import socket
import sqlite3
import subprocess
import sys
import threading
from contextlib import ExitStack, closing, suppress
from uuid import uuid4

import psutil
import psycopg
import redis

from tests.system.portal import COMMAND, PASSWORD, Portal, wait_for
from tests.system.servers import postgresql_cluster, redis_command

PATIENCE = 240  # seconds for which anything is waited for
ROLES = {"web": "web", "worker": "worker", "analysis.imaging.isolation": "decoder"}  # by a word of the command
ADD_USERS = """
from wbcportal.accounts.actions import add_user
from wbcportal.accounts.tokens import issue_token
from wbcportal.audit.trail import COMMAND_LINE as by
from wbcportal.ops.installation import prepare
prepare()
for number in range({reviewers}):
    add_user(f"reviewer{{number}}", ["pathologist"], {password!r}, by=by)
print(issue_token(add_user("analyser", ["staff"], None, by=by), by=by))
"""


class Service:
    """A command that is started again whenever it ends, as a container is, unless it is held down."""

    def __init__(self, command, log, *, env=None, stop=signal.SIGKILL, **options):
        self.command, self.log, self.env, self.options = [str(part) for part in command], log, env, options
        self.stop, self.held, self.process, self.turn = stop, False, None, threading.Lock()

    def tend(self):
        with self.turn:
            if not self.held and (not self.process or self.process.poll() is not None):
                env = self.env() if self.env else None
                with self.log.open("a") as log:
                    outputs = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
                    self.process = subprocess.Popen(self.command, env=env, **outputs, **self.options)

    def hold(self, how=None):
        with self.turn:
            self.held = True
            if self.process and self.process.poll() is None:
                self.process.send_signal(how or self.stop)
                self.process.wait(PATIENCE)

    def release(self):
        self.held = False
        self.tend()

    def family(self):
        with suppress(psutil.Error):
            head = psutil.Process(self.process.pid)
            return [head, *head.children(recursive=True)]
        return []


class Stack(ExitStack):
    """All that the portal stores is in `disk`. Its logs are in `logs`, which should be elsewhere."""

    def __init__(self, disk, logs, *, workers=2, reviewers=1):
        super().__init__()
        self.disk, self.logs, self.worker_count, self.reviewers = disk, logs, workers, reviewers
        self.portal, self.services = Portal(disk), {}

    def __enter__(self):
        try:
            self.port = self.reserve_port()
            self.url = self.portal.url = f"http://127.0.0.1:{self.port}"
            self.start_servers()
            added = self.portal.run("shell", "-c", ADD_USERS.format(reviewers=self.reviewers, password=PASSWORD))
            assert added.returncode == 0, added.stderr
            self.token = added.stdout.split()[-1]
            self.start_portal()
            stopping = threading.Event()
            threading.Thread(target=self._tend, args=[stopping], daemon=True).start()
            self.callback(stopping.set)
            self.settle()
        except BaseException:
            self.close()
            raise
        return self

    def _tend(self, stopping):
        while not stopping.wait(0.5):
            for service in list(self.services.values()):
                service.tend()

    def reserve_port(self):
        """Bound but not listening, so that nothing else is given the port while its server is down."""
        holder = self.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]

    def start(self, name, *command, **options):
        service = self.services[name] = Service(command, self.logs / f"{self.name}-{name}.log", **options)
        self.callback(service.hold)
        service.tend()
        return service

    def start_servers(self):
        pass

    def processes(self):
        """Those of the portal and its servers, by role."""
        found = []
        for name, service in self.services.items():
            for process in service.family():
                with suppress(psutil.Error):
                    roles = (ROLES[word] for word in process.cmdline() if word in ROLES)
                    found.append((next(roles, name.rstrip("0123456789")), process))
        return found

    def workers(self):
        """The living ones, by the name under which they claim jobs."""
        found = {}
        for role, process in self.processes():
            with suppress(psutil.Error, KeyError):
                if role == "worker":
                    found[process.environ()["WBC_WORKER_NAME"]] = process
        return found

    def claims(self, worker):
        return self.query(f"SELECT claim FROM jobs_job WHERE state = 'running' AND worker = '{worker}'")

    def settle(self):
        """Wait until the web server answers and every worker has started."""

        def whole():
            heard = {name for (name,) in self.query("SELECT name FROM jobs_worker")}
            return len(heard & self.workers().keys()) == self.worker_count and self.portal.healthy()

        wait_for(whole, PATIENCE, pause=0.2)


class Embedded(Stack):
    """`wbcportal up`, on SQLite."""

    name = "sqlite"
    connections = "keep-alive"

    def start_portal(self):
        self.broker = f"sqla+sqlite:///{self.portal.folder / 'broker.sqlite3'}"
        command = [COMMAND, "up", "--port", self.port, "--workers", self.worker_count]
        self.start("up", *command, env=lambda: self.portal.env, stop=signal.SIGTERM)

    def drop_worker(self):
        self.worker_count -= 1
        self.services["up"].hold()
        self.start_portal()
        self.settle()

    def query(self, sql, file="wbcportal.sqlite3", timeout=60):
        with closing(sqlite3.connect(self.portal.folder / file, timeout=timeout, isolation_level=None)) as database:
            return database.execute(sql).fetchall()

    def holds_lock(self, worker):
        """Of a worker that is frozen: nobody else keeps the database locked for long."""
        try:
            self.query("BEGIN IMMEDIATE", timeout=0.5)
        except sqlite3.OperationalError:
            return True
        return False

    def flush_broker(self):
        with suppress(sqlite3.OperationalError):  # a frozen worker may hold its lock
            return len(self.query("DELETE FROM kombu_message RETURNING 1", "broker.sqlite3", timeout=1))
        return 0

    def database_bytes(self):
        return self.query("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size")[0][0]


class Production(Stack):
    """The commands of docker-compose.yml, on PostgreSQL and Redis."""

    name = "postgresql"
    connections = "close"  # as the proxy has it
    session = None

    def start_servers(self):
        port, self.redis_port = self.reserve_port(), self.reserve_port()
        command, options, self.database = postgresql_cluster(self.disk / "postgresql", port)
        self.start("postgresql", *command, stop=signal.SIGQUIT, **options)
        self.start("redis", *redis_command(self.redis_port), cwd=self.logs)
        self.broker = f"redis://127.0.0.1:{self.redis_port}/0"
        self.portal.env |= {"DATABASE_URL": self.database, "REDIS_URL": self.broker}
        self.callback(lambda: self.session and self.session.close())
        self.query("SELECT 1")

    def start_portal(self):
        self.portal.env |= {"WEB_CONCURRENCY": "2", "WBC_LOG_FORMAT": "json"}
        web = ["-m", "gunicorn", "--config", "python:wbcportal.ops.serving", "--bind", f"127.0.0.1:{self.port}"]
        self.start("web", sys.executable, *web, env=lambda: self.portal.env, stop=signal.SIGQUIT)
        self.start("scheduler", COMMAND, "scheduler", env=lambda: self.portal.env)
        for number in range(self.worker_count):
            self.start(f"worker{number}", COMMAND, "worker", env=self._named)

    def _named(self):
        return self.portal.env | {"WBC_WORKER_NAME": uuid4().hex}

    def drop_worker(self):
        self.worker_count -= 1
        self.services[f"worker{self.worker_count}"].hold()

    def query(self, sql):
        """Waits for the server, if that is away."""

        def attempt():
            with suppress(psycopg.OperationalError):
                if not self.session or self.session.closed:
                    self.session = psycopg.connect(self.database, autocommit=True)
                cursor = self.session.execute(sql)
                return [cursor.fetchall() if cursor.description else []]

        return wait_for(attempt, PATIENCE, pause=0.1)[0]

    def holds_lock(self, worker):
        own = {each.laddr.port for each in self.workers()[worker].net_connections("tcp")}
        writing = self.query("SELECT client_port FROM pg_stat_activity WHERE backend_xid IS NOT NULL")
        return any(port in own for (port,) in writing)

    def flush_broker(self):
        with redis.Redis("127.0.0.1", self.redis_port) as server:
            return server.pipeline().llen("celery").flushall().execute()[0]

    def database_bytes(self):
        return self.query("SELECT pg_database_size(current_database())")[0][0]


STACKS = {stack.name: stack for stack in (Embedded, Production)}
