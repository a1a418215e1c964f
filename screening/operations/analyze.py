"""What `screening analyze` prints and writes for each file."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

from PIL import Image

from screening.analysis.analyzer import Analyzer
from screening.analysis.files import FileResult, ImageFile, analyze_files
from screening.analysis.study import judge_study
from screening.imaging.outlines import draw_mask
from screening.imaging.pictures import make_pictures
from screening.progress import progress_bar
from screening.results import Identity, View
from screening.settings.analysis import ReferralSettings
from screening.settings.report import ReportSettings
from screening.settings.site import Settings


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
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def _plain(self, file: ImageFile) -> Path:
        # The last number of a UID is no suffix.
        name = file.place.name if file.place.suffix[1:].isdigit() else file.place.stem
        return self.folder / file.place.parent / (name + self.suffix)


def _key(path: Path) -> str:
    return str(path.resolve()).casefold()


def analyze_to_files(
    analyzer: Analyzer,
    files: Sequence[ImageFile],
    view: View,
    masks: Path | None,
    pdfs: Path | None,
    settings: Settings | None,
) -> Iterator[dict[str, Any]]:
    """A line for each frame of each file, once its mask and report are written."""
    mask_names = OutputNames(masks, ".png", files) if masks else None
    pdf_names = OutputNames(pdfs, ".pdf", files) if pdfs else None
    with progress_bar("Analysing", len(files)) as advance:
        for frames in analyze_files(analyzer, files, view):
            pdf = None
            if pdf_names and frames[0].photograph:
                pdf = pdf_names.claim(frames[0].file)
                pdf.write_bytes(_report(analyzer, frames, settings))
            for frame in frames:
                mask = None
                if mask_names and frame.photograph and frame.result.measures:
                    mask = mask_names.claim(frame.file)
                    pixels = draw_mask(frame.result.measures, frame.photograph.stored_size)
                    Image.fromarray(pixels).save(mask, compress_level=1)
                yield _line(frame) | {"mask": mask and str(mask), "pdf": pdf and str(pdf), "model": analyzer.model_hash}
            advance(1)


def _line(frame: FileResult) -> dict[str, Any]:
    result, measures = frame.result, frame.result.measures
    x, y = result.disc_centre or (None, None)
    low, high = measures.vcdr_interval if measures else (None, None)
    return {
        "source": str(frame.file.path),
        "frame": result.frame,
        "outcome": result.outcome,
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


def _report(analyzer: Analyzer, frames: Sequence[FileResult], settings: Settings | None) -> bytes:
    from screening.report.content import StudyReport
    from screening.report.study import render_study_report

    results = [frame.result for frame in frames]
    report = StudyReport(
        Identity(),
        judge_study(results, settings.referral if settings else ReferralSettings()),
        results,
        [make_pictures(frame.photograph, frame.result) if frame.photograph else None for frame in frames],
        analyzer.thresholds,
        analyzer.model_name,
        analyzer.model_hash,
        datetime.now().astimezone(),
        source=frames[0].file.path.name,
    )
    return render_study_report(report, settings.report if settings else ReportSettings())
