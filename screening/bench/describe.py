"""The bench's figures as tables."""

from collections.abc import Iterator

from screening.bench.measure import Figures
from screening.bench.timing import Usage


def describe(figures: Figures) -> Iterator[str]:
    yield f"Model {figures.model}, {figures.photographs} photographs."
    for table in (_cpu_times, _cores, _start_up):
        yield ""
        yield from table(figures)


def _cpu_times(figures: Figures) -> Iterator[str]:
    job = figures.run[1]
    analysis, whole = (1000 * usage.cpu_s / figures.photographs for usage in (figures.analyze[1], job.usage))
    rows = [
        ("floor: cv2.imread", figures.floor_ms),
        ("baseline: both papers", figures.baseline_ms),
        ("analyze", analysis),
        ("  decode", figures.decode_ms),
        ("  analyse and start up", analysis - figures.decode_ms),
        ("run", whole),
        *((f"  {name}", milliseconds) for name, milliseconds in job.stages_ms.items()),
        ("  start up and dispatch", whole - sum(job.stages_ms.values())),
    ]
    yield f"{'CPU time a photograph':28}{'ms':>10}{'floors':>10}"
    for name, milliseconds in rows:
        if milliseconds is not None:
            yield f"{name:28}{milliseconds:10.1f}{milliseconds / figures.floor_ms:10.2f}"
    if figures.baseline_ms:
        yield f"The baseline takes {figures.baseline_ms / analysis:.0f} times as long as analyze."


def _cores(figures: Figures) -> Iterator[str]:
    yield f"{'By the clock':18}{'cores':>10}{'a second':>10}{'speed-up':>10}{'CPU ms':>10}{'peak MB':>10}"
    runs = {cores: job.usage for cores, job in figures.run.items()}
    for name, usages in (("analyze", figures.analyze), ("run", runs)):
        for cores, usage in usages.items():
            rate, gain = figures.photographs / usage.wall_s, usages[1].wall_s / usage.wall_s
            cpu = 1000 * usage.cpu_s / figures.photographs
            yield f"{name:18}{cores:10}{rate:10.1f}{gain:10.2f}{cpu:10.1f}{usage.peak_mb:10.0f}"


def _start_up(figures: Figures) -> Iterator[str]:
    rows: dict[str, Usage] = {
        "--help": figures.help,
        "analyze one photograph": figures.one_photograph,
        "run with nothing new": figures.run[max(figures.run)].idle_night,
    }
    yield f"{'Start to end':28}{'seconds':>10}{'peak MB':>10}"
    for name, usage in rows.items():
        yield f"{name:28}{usage.wall_s:10.2f}{usage.peak_mb:10.0f}"
