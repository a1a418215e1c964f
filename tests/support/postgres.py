"""A throwaway PostgreSQL server on loopback. As root it runs as `nobody`, since PostgreSQL refuses root."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support.needs import program
from tests.support.servers import HOST, ServerProgram, free_ports

PASSWORD = "not-for-the-logs"


class Postgres(ServerProgram):
    def __init__(self):
        self.psycopg = pytest.importorskip("psycopg")
        # Debian keeps the server's programs off the path.
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
        self.programs = (debian[-1] if debian else Path(program("initdb")).resolve()).parent
        (self.port,) = free_ports(1)

    def url(self, user="screening"):
        return f"postgresql://{user}:{PASSWORD}@{HOST}:{self.port}/postgres"

    def emptied(self):
        """Drop every table, and return the URL."""
        self.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        return self.url()

    def execute(self, statement):
        with self.psycopg.connect(self.url(), autocommit=True, connect_timeout=30) as connection:
            connection.execute(statement)

    def command(self):
        drop = []
        if os.geteuid() == 0:
            shutil.chown(self.folder, "nobody")
            drop = [program("setpriv"), "--reuid=nobody", "--regid=65534", "--clear-groups"]
        data = self.folder / "data"
        if not data.exists():
            options = ["--username=screening", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
            initdb = [*drop, self.programs / "initdb", *options, data]
            subprocess.run(initdb, check=True, capture_output=True, cwd=self.folder)
        options = ["-h", HOST, "-p", str(self.port), "-k", "", "-c", "fsync=off"]
        return [*drop, self.programs / "postgres", "-D", data, *options]

    def is_ready(self):
        try:
            self.execute("SELECT 1")
        except self.psycopg.OperationalError:
            return False
        return True

    def stop(self):
        """An immediate shutdown: connections are cut, and the next start recovers as from a crash."""
        if self._process is not None:
            self._process.send_signal(signal.SIGQUIT)
            self._process.wait()
