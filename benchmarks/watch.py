"""How long `run --watch` takes from a study's last image to its PDF, and whether its memory grows.

python -m benchmarks.watch [--studies 10]

It drives the real command, with the default settings and model, against a real Orthanc. Linux only.
"""

import argparse
import io
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from PIL import Image

from screening.demo.cases import sample_photograph
from screening.demo.wrap import wrap_photograph
from screening.results import Eye
from tests.support.orthanc import Orthanc
from tests.support.site import Site, visit

BETWEEN_EYES_S = 8


def megabytes(pid):
    """The resident memory of a process and its children."""
    children = [child for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()]
    own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * 4096 / 2**20
    return own + sum(map(megabytes, children))


def seconds_to_pdf(site, process, jpeg, number):
    identity = visit(f"WATCH-{number}")
    site.pacs.upload(wrap_photograph(jpeg, identity, Eye.RIGHT))
    time.sleep(BETWEEN_EYES_S)
    assert len(site.files) == number, "Half a study has a report."
    site.pacs.upload(wrap_photograph(jpeg, identity, Eye.LEFT))
    arrived = time.monotonic()
    while len([path for path in site.files if path.suffix == ".pdf"]) == number:
        assert process.poll() is None, "The watch has ended."
        time.sleep(0.1)
    return time.monotonic() - arrived


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=10)
    count, buffer = parser.parse_args().studies, io.BytesIO()
    Image.fromarray(sample_photograph()).save(buffer, "JPEG", quality=92)
    with tempfile.TemporaryDirectory() as folder, Orthanc() as orthanc:
        site = Site(Path(folder), orthanc)
        command = [Path(sys.executable).with_name("screening"), "run", "--watch", "--config", site.config]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            try:
                seconds, memory = [], []
                for number in range(count):
                    seconds.append(seconds_to_pdf(site, process, buffer.getvalue(), number))
                    memory.append(round(megabytes(process.pid)))
            finally:
                process.terminate()
    print(f"From the last image to the PDF: median {median(seconds):.1f} s, at most {max(seconds):.1f} s.")
    print(f"Memory after each study, in MB: {memory}. Exit code after SIGTERM: {process.returncode}.")
