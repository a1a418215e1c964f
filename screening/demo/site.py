"""A whole night against a PACS that lives only as long as the demo."""

import re
import shutil
import tomllib
from dataclasses import dataclass
from pathlib import Path

from screening.delivery.worklist import PDF_NAME
from screening.demo.cases import EARLIER_VISIT, sample_studies, studies_of
from screening.demo.embedded import EmbeddedPacs
from screening.demo.outputs import import_sample_diagnoses, write_sample_audit, write_sample_message
from screening.errors import UsageError
from screening.nightly.job import active_provenance, run_night
from screening.outcome.assessment import StudyAssessment
from screening.results import Grade
from screening.settings.job import RunSettings
from screening.settings.site import Settings
from screening.store.assessments import load_assessment
from screening.store.database import Database
from screening.store.reports import reported_studies
from screening.store.runs import Run

_PORT = re.compile(r"(?<=port = )\d+")
_SETTINGS = """\
# Written by `screening demo`, which replaces this file and these two folders each time.
data_dir = "site"
reports_dir = "reports"

[pacs]  # It is gone once the demo ends; the commands other than `run` still work.
host = "{pacs.host}"
port = {pacs.port}
called_ae = "{pacs.called_ae}"

[send]
pdf = true
"""


@dataclass(frozen=True)
class Demo:
    """What a demo has made."""

    run: Run
    config: Path
    reports_dir: Path
    studies: list[StudyAssessment]
    files: dict[str, Path]
    """What else it has written, by a few words on each."""


def run_demo(out: Path, images: Path | None, model: Path | None, device: str | None) -> Demo:
    """Screen the sample studies, or the user's `images`, and audit the result."""
    config = out.absolute() / "screening.toml"
    with EmbeddedPacs(studies_of(images) if images else sample_studies()) as pacs:
        text = _SETTINGS.format(pacs=pacs.settings)
        # Not through load_settings: the environment may name a real site's database or archive.
        values = tomllib.loads(text)
        values |= {key: config.parent / values[key] for key in ("data_dir", "reports_dir")}
        job = RunSettings(workers=1, first_days=EARLIER_VISIT.days)
        settings = Settings(**values, run=job).with_model(model, device)
        active_provenance(settings)  # A wrong --model must not cost the last demo's reports.
        _make_room(config, (settings.data_dir, settings.reports_dir), text)
        run = run_night(settings)
    with Database(settings) as database, database.reading() as connection:
        ids = reported_studies(connection)
        assessed = [each for study_id in ids if (each := load_assessment(connection, study_id)) and each.has_report]
    files = {"The morning list": settings.reports_dir / PDF_NAME}
    if not images:
        files["A clinic's sheet of diagnoses"] = import_sample_diagnoses(settings)
    files["The programme's audit"] = write_sample_audit(settings)
    if assessed:
        likely = next((each for each in assessed if each.study.grade == Grade.LIKELY), assessed[0])
        files["An HL7 message for the record system"] = write_sample_message(settings, likely)
    return Demo(run, config, settings.reports_dir, assessed, files)


def _make_room(config: Path, folders: tuple[Path, ...], text: str) -> None:
    """Remove what an earlier demo left, and nothing else."""
    try:
        # A file that has been edited may by now describe a real site, with real results in those folders.
        ours = config.is_file() and _PORT.sub("", config.read_text(errors="replace")) == _PORT.sub("", text)
        for path in (config, *folders):
            if path.exists() and not ours:
                raise UsageError(f"{path} exists, and not as a demo left it. Name another folder with --out.")
        for folder in filter(Path.exists, folders):
            shutil.rmtree(folder)
        config.parent.mkdir(parents=True, exist_ok=True)
        config.write_text(text)
    except OSError as error:
        raise UsageError(f"The demo cannot write to {config.parent}: {error.strerror}.") from None
