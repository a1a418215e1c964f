"""Time the import of diagnoses, the audit and calibration on a generated SQLite site. A benchmark, not a test.

    python -m benchmarks.audit FOLDER [--studies 100000]

The studies have two eyes with their outlines, and every patient has a diagnosis, which is the most work.
"""

import argparse
import resource
import shutil
import subprocess
import time
from pathlib import Path

from screening.settings.site import load_settings
from tests.support.programme import fill, write_sheet

COMMANDS = (
    "diagnoses clear --yes",
    "diagnoses import clinic.csv",
    "audit --json",
    "audit --pdf audit.pdf",
    "calibrate --referral-rate 0.15 --by-camera",
)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--studies", type=int, default=100_000)
    options = parser.parse_args()
    folder, config = options.folder, options.folder / "screening.toml"
    if not config.exists():
        folder.mkdir(parents=True, exist_ok=True)
        config.write_text('[pacs]\nhost = "127.0.0.1"\ncalled_ae = "UNUSED"\n')
        write_sheet(folder / "clinic.csv", fill(load_settings(config), options.studies, days=3 * 365))
    shutil.rmtree(folder / "calibrated", ignore_errors=True)
    for command in COMMANDS:
        before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        subprocess.run(["screening", *command.split()], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        after, wall = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter() - start
        cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        print(f"{command:44} {cpu:6.1f} s of CPU, {wall:6.1f} s by the clock; peak so far {after.ru_maxrss >> 10} MB")


if __name__ == "__main__":
    main()
