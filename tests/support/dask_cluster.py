"""A real Dask scheduler and its workers, each a process on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

from tests.support.servers import HOST, ServerProgram, free_ports

_DASK = (sys.executable, "-P", "-m", "dask")


class DaskCluster(ServerProgram):
    """`authority` switches TLS on."""

    def __init__(self, authority=None):
        (self.port,) = free_ports(1)
        self.address = f"{'tls' if authority else 'tcp'}://{HOST}:{self.port}"
        self.workers = []
        self._options = ["--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0"]
        if authority:
            cert, key = authority.issue("cluster")
            self._options += ["--protocol", "tls", "--tls-ca-file", authority.ca_file]
            self._options += ["--tls-cert", cert, "--tls-key", key]

    def command(self):
        return [*_DASK, "scheduler", "--port", str(self.port), *self._options]

    def is_ready(self):
        with suppress(OSError), socket.create_connection((HOST, self.port), 5):
            return True
        return False

    def add_worker(self, *options, **environment):
        """It joins in its own time. It is the leader of a process group, which stands for its machine."""
        with (self.folder / "log").open("ab") as log:
            worker = subprocess.Popen(
                [*_DASK, "worker", self.address, "--nthreads", "1", *self._options, *options],
                stdout=log,
                stderr=log,
                cwd=self.folder,
                env={**os.environ, **environment},
                start_new_session=True,
            )
        self.workers.append(worker)
        return worker

    def wait_for_workers(self):
        deadline = time.monotonic() + 120
        while self.log.count("Registered to:") < len(self.workers):
            assert time.monotonic() < deadline, self.log[-2000:]
            time.sleep(0.1)

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def kill_worker(self, worker):
        os.killpg(worker.pid, signal.SIGKILL)
        worker.wait()

    def stop(self):
        for worker in self.workers:
            if worker.poll() is None:
                self.kill_worker(worker)
        super().stop()
