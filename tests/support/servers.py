"""A server program run for the length of a `with` block."""

import os
import socket
import subprocess
import tempfile
import time
from io import BytesIO
from pathlib import Path

HOST = "127.0.0.1"


def free_ports(count):
    sockets = [socket.create_server((HOST, 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def file_bytes(dataset):
    buffer = BytesIO()
    dataset.save_as(buffer, enforce_file_format=True)
    return buffer.getvalue()


class ServerProgram:
    """Subclasses give `command()`, which may write files in `folder`, and `is_ready()`."""

    kept_folder = None
    """Where its data outlasts the block. By default the data is temporary."""

    def __enter__(self):
        self._temporary = tempfile.TemporaryDirectory()
        self.folder = self.kept_folder or Path(self._temporary.name)
        self._process = None
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        self._temporary.cleanup()

    def start(self):
        log = self.folder / "log"
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                self.command(), stdout=output, stderr=output, cwd=self.folder, env={**os.environ, "TCP_NODELAY": "1"}
            )
        deadline = time.monotonic() + 60
        while not self.is_ready():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{type(self).__name__} did not start:\n{log.read_text(errors='replace')[-2000:]}")
            time.sleep(0.05)

    def stop(self):
        """As in a power cut. What it holds is kept for the next start, on the same ports."""
        if self._process is not None:
            self._process.kill()
            self._process.wait()

    def restart(self):
        self.stop()
        self.start()
