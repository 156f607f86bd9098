"""A PostgreSQL server of the tests' own, in a temporary folder, on loopback unless it is given a host."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import count
from pathlib import Path

import psycopg

from demur.db import open_database
from tests.support.network import LOOPBACK
from tests.support.server import free_port, wait_until


def programs():
    """The folder with initdb, or None. Debian keeps it off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


def pgbouncer():
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


class Postgres:
    def __init__(self, standby_of=None, synced=True, host=LOOPBACK, port=None):
        """Unless it is `synced`, it never waits for the disk. That would show only if the machine itself crashed."""
        self._synced = synced
        self.folder = Path(tempfile.mkdtemp(prefix="demur-postgres-"))
        self.host, self.port = host, port or free_port()
        self.origin = f"postgresql://demur@{host.address}:{self.port}"
        self._names = count()
        self._user = {"user": "nobody"} if os.geteuid() == 0 else {}  # PostgreSQL refuses to run as root
        if self._user:
            shutil.chown(self.folder, **self._user)
        if standby_of:
            source = standby_of.origin
            self._run("pg_basebackup", "--no-sync", "--checkpoint=fast", "--write-recovery-conf", "--dbname", source)
        else:
            self._run("initdb", "--no-sync", "--auth=trust", "--username=demur", "--encoding=UTF8", "--locale=C")
            if host.namespace:
                (self.folder / "data" / "pg_hba.conf").write_text("host all,replication all samenet trust\n")
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if (self.folder / "data" / "postmaster.pid").exists():
            self.crash()
        shutil.rmtree(self.folder)

    def start(self):
        options = f"-p {self.port} -c listen_addresses={self.host.address} -c unix_socket_directories=''"
        if not self._synced:
            options += " -c fsync=off"
        self._run("pg_ctl", "start", "--wait", "--log", self.folder / "log", "-o", options)

    def crash(self):
        """Stop without a checkpoint, so that the next start has to recover."""
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def promote(self):
        self._run("pg_ctl", "promote", "--wait")

    @contextmanager
    def pooled(self, url):
        """Gives the URL of the same database behind PgBouncer, which rotates two connections among transactions."""
        port, settings = free_port(), self.folder / "pgbouncer.ini"
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={self.port} user=demur\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
        )
        pooled = url.replace(f":{self.port}/", f":{port}/")

        def listens():
            with suppress(psycopg.OperationalError), psycopg.connect(pooled):
                return True

        with subprocess.Popen([pgbouncer(), "--quiet", settings], **self._user) as process:
            try:
                wait_until(listens)
                yield pooled
            finally:
                process.kill()

    def new_database(self, migrated=False):
        """The URL of a database without tables, or a `migrated` one. Copying tables is quicker than making them."""
        return self._create(f"demur_{next(self._names)}", self._migrated if migrated else "template1")

    def drop(self, url):
        self.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def execute(self, statement):
        """Returns the number of rows."""
        with psycopg.connect(f"{self.origin}/postgres", autocommit=True) as connection:
            return connection.execute(statement).rowcount

    @property
    def pid(self):
        return int((self.folder / "data" / "postmaster.pid").read_text().split()[0])

    @cached_property
    def _migrated(self):
        open_database(self._create("migrated", "template1")).close()
        return "migrated"

    def _create(self, name, template):
        self.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return f"{self.origin}/{name}"

    def _run(self, program, *arguments):
        command = [programs() / program, "-D", self.folder / "data", *arguments]
        with self.host.entered():
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=self.folder, **self._user)
