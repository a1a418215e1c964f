"""Every figure of the bench, from one set of files."""

import json
import logging
import os
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
from joblib import cpu_count

from screening.bench.timing import Usage, cpu_ms, on_cores, time_command
from screening.bench.workload import instances_of, write_files
from screening.demo.embedded import EmbeddedPacs
from screening.errors import ScreeningError, UsageError
from screening.imaging.decode import read_photographs
from screening.networks.metadata import read_metadata
from screening.runtime.timing import STAGES
from screening.settings.analysis import ModelSettings

logger = logging.getLogger(__name__)

_BASELINE_FILES = 1
_SETTINGS = """\
[pacs]
host = "{pacs.host}"
port = {pacs.port}
called_ae = "{pacs.called_ae}"
[send]
pdf = true
[monitoring]
log_format = "json"
"""


@dataclass(frozen=True)
class Job:
    """The cost of `screening run`."""

    usage: Usage
    stages_ms: dict[str, float]
    """CPU time a photograph."""
    idle_night: Usage
    """A second run, which finds nothing new."""


@dataclass(frozen=True)
class Figures:
    """What the bench measured. Milliseconds are CPU time a photograph; `analyze` and `run` are by cores."""

    model: str
    photographs: int
    floor_ms: float
    decode_ms: float
    baseline_ms: float | None
    help: Usage
    one_photograph: Usage
    one_study: Usage
    """These two stand for the start-up of `analyze` and of `run`."""
    analyze: dict[int, Usage]
    run: dict[int, Job]


def measure(images: Path | None, count: int, model: ModelSettings, cores: int | None, baseline: bool) -> Figures:
    """Time the real commands on `count` copies of the photographs, on one core and on `cores`."""
    if not hasattr(os, "sched_setaffinity"):
        raise UsageError("The bench needs Linux, to keep a command to one core.")
    if cores and cores > cpu_count():
        raise UsageError(f"--cores is {cores}, and this process may use {cpu_count()}.")
    name = read_metadata(model.dir).name
    counts = sorted({1, cores or min(cpu_count(), 2)})
    options = ["--device", model.device, *(["--model", str(model.dir.absolute())] if model.dir else [])]
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory(prefix="screening-bench-") as temporary:
        folder = Path(temporary)
        files = write_files(images, count, folder / "files")

        logger.info("Timing start-up and decoding.")
        help_usage, _ = time_command(folder, ["--help"], _patience([]))
        with on_cores(1):
            one_photograph, _ = time_command(folder, ["analyze", files[0], *options], _patience([]))
            with _site(folder / "site-0", files[:1]) as site:
                one_study, _ = time_command(site, ["run", *options], _patience([]))
        floor_ms = cpu_ms(lambda file: cv2.imread(str(file)), files)
        decode_ms = cpu_ms(read_photographs, files)

        analyze, run = {}, {}
        for number in counts:
            with on_cores(number):
                logger.info("Timing analyze and run. Cores: %d.", number)
                analyze[number], _ = time_command(folder, ["analyze", "files", "--json", *options], _patience(files))
                run[number] = _time_job(folder / f"site-{number}", files, options)
        baseline_ms = _time_baseline(files[:_BASELINE_FILES]) if baseline else None
    return Figures(name, count, floor_ms, decode_ms, baseline_ms, help_usage, one_photograph, one_study, analyze, run)


@contextmanager
def _site(folder: Path, files: Sequence[Path]) -> Iterator[Path]:
    """A site whose PACS is in this process. The PACS shares the cores, and its CPU time is not counted."""
    folder.mkdir()
    with EmbeddedPacs(instances_of(files)) as pacs:
        (folder / "screening.toml").write_text(_SETTINGS.format(pacs=pacs.settings))
        yield folder


def _time_job(folder: Path, files: Sequence[Path], options: Sequence[str]) -> Job:
    with _site(folder, files) as site:
        usage, log = time_command(site, ["run", *options], _patience(files))
        idle_night, _ = time_command(site, ["run", *options], _patience(files))
    totals: Counter[str] = Counter()
    for line in log.splitlines():
        fields = json.loads(line) if line.startswith("{") else {}
        totals.update({name: value for name, value in fields.items() if isinstance(value, int | float)})
    analysed = sum(totals[f"photographs_{outcome}"] for outcome in ("refer", "no_referral", "ungradable"))
    if (analysed, totals["sent"]) != (len(files), (len(files) + 1) // 2):
        raise ScreeningError("`screening run` left work undone, so its time means nothing.")
    return Job(usage, {name: 1000 * totals[f"{name}_cpu_s"] / len(files) for name in STAGES}, idle_night)


def _time_baseline(files: Sequence[Path]) -> float:
    from screening.bench.baseline import time_baseline

    logger.info("Timing the papers' networks.")
    return time_baseline(files)


def _patience(files: Sequence[Path]) -> float:
    return 300 + 10 * len(files)
