"""The peak memory of a worker whose batch is sixteen uncompressed photographs of 24 megapixels.

python -m benchmarks.large_photographs
"""

import tempfile
from pathlib import Path

import cv2

from screening.bench.timing import time_command
from screening.demo.cases import sample_photograph
from screening.demo.wrap import wrap_photograph
from screening.results import Eye
from tests.support.servers import file_bytes
from tests.support.site import visit


def main(folder):
    pixels = cv2.copyMakeBorder(cv2.resize(sample_photograph(), (4000, 4000)), 0, 0, 1000, 1000, cv2.BORDER_CONSTANT)
    (folder / "in").mkdir()
    for number in range(4):
        identity = visit(f"TEST-{number}")
        for frame, eye in enumerate([*Eye, *Eye]):
            (folder / "in" / f"{number}-{frame}.dcm").write_bytes(file_bytes(wrap_photograph(pixels, identity, eye)))
    (folder / "screening.toml").write_text('[pacs]\nprotocol = "folder"\nfolder = "in"\n[run]\nworkers = 1\n')
    for command in (["analyze", "in"], ["run"]):
        print(f"{command[0]}: {time_command(folder, command, 600)[0].peak_mb:.0f} MB", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
