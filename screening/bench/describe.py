"""The bench's figures as tables."""

import math
from collections.abc import Iterator

from screening.bench.measure import Figures
from screening.bench.timing import Usage


def describe(figures: Figures) -> Iterator[str]:
    """The lines that `screening bench` prints."""
    yield f"Model {figures.model}, {figures.photographs} photographs. The first two tables leave start-up out."
    for table in (_cpu_times, _cores, _start_up):
        yield ""
        yield from table(figures)


def _each(figures: Figures, all_seconds: float, first_seconds: float) -> float:
    """The seconds for each photograph after the first; NaN where there are too few to tell them from start-up."""
    further = figures.photographs - 1
    return (all_seconds - first_seconds) / further if further and all_seconds > 1.5 * first_seconds else math.nan


def _cpu_times(figures: Figures) -> Iterator[str]:
    job = figures.run[1]
    analysis = 1000 * _each(figures, figures.analyze[1].cpu_s, figures.one_photograph.cpu_s)
    whole = 1000 * _each(figures, job.usage.cpu_s, figures.one_study.cpu_s)
    rows = [
        ("floor: cv2.imread", figures.floor_ms),
        ("baseline: both papers", figures.baseline_ms),
        ("analyze", analysis),
        ("  decode", figures.decode_ms),
        ("  analyse", analysis - figures.decode_ms),
        ("run", whole),
        *((f"  {name}", milliseconds) for name, milliseconds in job.stages_ms.items()),
    ]
    yield f"{'CPU time a photograph':28}{'ms':>10}{'floors':>10}"
    for name, milliseconds in rows:
        if milliseconds is not None and math.isfinite(milliseconds):
            yield f"{name:28}{milliseconds:10.1f}{milliseconds / figures.floor_ms:10.2f}"
    if figures.baseline_ms and math.isfinite(analysis):
        yield f"The baseline takes {figures.baseline_ms / analysis:.0f} times as long as analyze."


def _cores(figures: Figures) -> Iterator[str]:
    yield f"{'By the clock':18}{'cores':>10}{'a second':>10}{'speed-up':>10}{'in all, s':>10}{'peak MB':>10}"
    runs = {cores: job.usage for cores, job in figures.run.items()}
    for name, usages, first in (("analyze", figures.analyze, figures.one_photograph), ("run", runs, figures.one_study)):
        rates = {cores: 1 / _each(figures, usage.wall_s, first.wall_s) for cores, usage in usages.items()}
        for cores, usage in usages.items():
            speed = f"{rates[cores]:10.1f}{rates[cores] / rates[1]:10.2f}".replace("nan", "  -")
            yield f"{name:18}{cores:10}{speed}{usage.wall_s:10.1f}{usage.peak_mb:10.0f}"


def _start_up(figures: Figures) -> Iterator[str]:
    rows: dict[str, Usage] = {
        "--help": figures.help,
        "analyze one photograph": figures.one_photograph,
        "run with one photograph": figures.one_study,
        "run with nothing new": figures.run[max(figures.run)].idle_night,
    }
    yield f"{'Start-up, start to end':28}{'seconds':>10}{'CPU s':>10}{'peak MB':>10}"
    for name, usage in rows.items():
        yield f"{name:28}{usage.wall_s:10.2f}{usage.cpu_s:10.2f}{usage.peak_mb:10.0f}"
