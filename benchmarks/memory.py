"""The peak memory of a night, by its number of studies. A benchmark, not a test.

    python -m benchmarks.memory 1000 10000

Each study has one small photograph. To save time only every tenth shows a fundus, and the others are black.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from screening.bench.timing import time_command
from screening.demo.cases import sample_photograph
from screening.demo.wrap import wrap_photograph
from screening.results import Eye
from tests.imaging.decode.encodings import jpeg
from tests.support.servers import file_bytes
from tests.support.site import visit


def main(folder, studies):
    fundus, black = jpeg(sample_photograph()[::2, ::2]), jpeg(np.zeros((64, 64, 3), np.uint8))
    (folder / "in").mkdir()
    for number in range(studies):
        instance = wrap_photograph(black if number % 10 else fundus, visit(f"TEST-{number}"), Eye.LEFT)
        (folder / "in" / f"{number}.dcm").write_bytes(file_bytes(instance))
    (folder / "screening.toml").write_text('[pacs]\nprotocol = "folder"\nfolder = "in"\n[run]\nworkers = 1\n')
    usage, _ = time_command(folder, ["run"], 300 + studies)
    reports = len(list(folder.glob("site/reports/*/*.pdf")))
    print(f"{studies} studies, {reports} reports: {usage.peak_mb:.0f} MB, {usage.cpu_s:.0f} s of CPU", flush=True)


if __name__ == "__main__":
    for count in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as name:
            main(Path(name), int(count))
