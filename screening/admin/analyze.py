"""What `screening analyze` prints and writes for each file."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import cv2
from joblib import cpu_count

from screening.analysis.files import Analyses, FileResult, ImageFile, analyze_files
from screening.analysis.study import judge_study
from screening.files import PRIVATE_FOLDER, write_file
from screening.imaging.outlines import draw_mask
from screening.imaging.pictures import make_pictures
from screening.networks.metadata import read_metadata
from screening.progress import progress_bar
from screening.results import Identity, Outcome, PhotographResult, Reason, View
from screening.runtime import model
from screening.runtime.workers import WorkerLostError, WorkerPool, fair_share, heartbeat
from screening.settings.analysis import ModelSettings, ReferralSettings
from screening.settings.job import RunSettings
from screening.settings.report import ReportSettings

FILES_FOR_A_WORKER = 16
"""For fewer, a process takes longer to start than it saves."""
_FILES_IN_A_TASK = 32


class OutputNames:
    """Gives each input a path of its own below a folder: `a.png` for the first `a`, then `a-2.png`.

    No input is overwritten, and a numbered name never takes the plain name of a later input. Letter case does not
    tell names apart, as on some disks.
    """

    def __init__(self, folder: Path, suffix: str, files: Sequence[ImageFile]) -> None:
        self.folder, self.suffix = folder, suffix
        self.taken = {_key(file.path) for file in files}
        self.plain = {_key(self._plain(file)) for file in files}
        self.numbers: dict[str, int] = {}

    def claim(self, file: ImageFile) -> Path:
        path = plain = self._plain(file)
        while _key(path) in self.taken or (path != plain and _key(path) in self.plain):
            number = self.numbers[_key(plain)] = self.numbers.get(_key(plain), 1) + 1
            path = plain.with_stem(f"{plain.stem}-{number}")
        self.taken.add(_key(path))
        for folder in reversed(path.parents):
            folder.mkdir(PRIVATE_FOLDER, exist_ok=True)
        return path

    def _plain(self, file: ImageFile) -> Path:
        # The last number of a UID is no suffix.
        name = file.place.name if file.place.suffix[1:].isdigit() else file.place.stem
        return self.folder / file.place.parent / (name + self.suffix)


def _key(path: Path) -> str:
    return str(path.resolve()).casefold()


@dataclass(frozen=True)
class AnalyzeOptions:
    """What is to be done with every file."""

    model: ModelSettings
    view: View = View.PHOTOGRAPH
    masks: Path | None = None
    pdfs: Path | None = None
    rules: ReferralSettings = field(default_factory=ReferralSettings)
    report: ReportSettings = field(default_factory=ReportSettings)


@dataclass(frozen=True)
class FileOutput:
    """One file's results, masks and report. It holds no photograph, so it is cheap to pass between processes."""

    file: ImageFile
    results: list[PhotographResult]
    masks: list[bytes | None]
    pdf: bytes | None = None


def analyze_to_files(files: Sequence[ImageFile], options: AnalyzeOptions) -> Iterator[dict[str, Any]]:
    """Yield a line for each frame of each file, in order, once its mask and report are written."""
    model_hash = read_metadata(options.model.dir).hash
    mask_names = OutputNames(options.masks, ".png", files) if options.masks else None
    pdf_names = OutputNames(options.pdfs, ".pdf", files) if options.pdfs else None
    workers = min(cpu_count(), len(files) // FILES_FOR_A_WORKER)
    with progress_bar("Analysing", len(files)) as advance:
        for output in _in_workers(files, options, workers) if workers else _outputs(files, options):
            pdf = _write(pdf_names, output.file, output.pdf)
            for result, png in zip(output.results, output.masks, strict=True):
                mask = _write(mask_names, output.file, png)
                yield _line(output.file, result) | {"mask": mask, "pdf": pdf, "model": model_hash}
            advance(1)


def _write(names: OutputNames | None, file: ImageFile, data: bytes | None) -> str | None:
    if names is None or data is None:
        return None
    path = names.claim(file)
    write_file(path, data)
    return str(path)


def _in_workers(files: Sequence[ImageFile], options: AnalyzeOptions, workers: int) -> Iterator[FileOutput]:
    with WorkerPool(workers, RunSettings().stall_timeout_s) as pool:
        running: deque[tuple[Sequence[ImageFile], Future[list[FileOutput]]]] = deque()
        taken = 0
        while running or taken < len(files):
            while taken < len(files) and len(running) < 2 * workers:
                share = files[taken : taken + fair_share(len(files) - taken, _FILES_IN_A_TASK, 2 * workers)]
                running.append((share, pool.submit(_task, share, options)))
                taken += len(share)
            yield from _collect(pool, options, *running.popleft())


def _collect(
    pool: WorkerPool, options: AnalyzeOptions, files: Sequence[ImageFile], task: Future[list[FileOutput]]
) -> list[FileOutput]:
    """Return a task's outputs. A file that kills its worker is an error of its own, and takes no other with it."""
    try:
        return task.result()
    except WorkerLostError as error:
        if not error.suspects:
            raise
        if len(files) == 1:
            failure = PhotographResult(Outcome.ERROR, (Reason("unreadable", str(error)),))
            return [FileOutput(files[0], [failure], [None])]
    singles = [([file], pool.submit(_task, [file], options)) for file in files]
    return [output for single in singles for output in _collect(pool, options, *single)]


def _task(files: Sequence[ImageFile], options: AnalyzeOptions) -> list[FileOutput]:
    # First, so that a model that cannot be loaded is blamed on no file.
    model.load_analyzer(options.model, options.rules)
    heartbeat(range(len(files)))
    return list(_outputs(files, options))


def _outputs(files: Sequence[ImageFile], options: AnalyzeOptions) -> Iterator[FileOutput]:
    analyzer = model.load_analyzer(options.model, options.rules)
    for frames in analyze_files(analyzer, files, options.view):
        masks = [_mask(frame) if options.masks else None for frame in frames]
        pdf = _report(analyzer, frames, options) if options.pdfs and frames[0].photograph else None
        yield FileOutput(frames[0].file, [frame.result for frame in frames], masks, pdf)


def _mask(frame: FileResult) -> bytes | None:
    if not (frame.photograph and frame.result.measures):
        return None
    return cv2.imencode(".png", draw_mask(frame.result.measures, frame.photograph.stored_size))[1].tobytes()


def _line(file: ImageFile, result: PhotographResult) -> dict[str, Any]:
    measures = result.measures
    x, y = result.disc_centre or (None, None)
    low, high = measures.vcdr_interval if measures else (None, None)
    return {
        "source": str(file.path),
        "frame": result.frame,
        "outcome": result.outcome,
        "grade": result.grade,
        "reasons": [reason.text for reason in result.reasons],
        "reason_codes": [reason.code for reason in result.reasons],
        **{
            name: getattr(measures, name, None) for name in ("vcdr", "glaucoma_score", "hcdr", "area_ratio", "pole_rim")
        },
        "vcdr_low": low,
        "vcdr_high": high,
        "disc_x": x,
        "disc_y": y,
        "eye": result.eye,
        "eye_inferred": result.eye_inferred,
        "quality": result.quality,
    }


def _report(analyzer: Analyses, frames: Sequence[FileResult], options: AnalyzeOptions) -> bytes:
    from screening.report.content import StudyReport
    from screening.report.study import render_study_report

    results = [frame.result for frame in frames]
    report = StudyReport(
        Identity(),
        judge_study(results, options.rules),
        results,
        [make_pictures(frame.photograph, frame.result) if frame.photograph else None for frame in frames],
        results[0].thresholds or analyzer.thresholds,
        analyzer.model_name,
        analyzer.model_hash,
        datetime.now().astimezone(),
        source=frames[0].file.path.name,
    )
    return render_study_report(report, options.report)
