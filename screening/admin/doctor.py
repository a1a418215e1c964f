"""Checks of everything that a night needs. They change nothing, and each failure says what to do."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from screening.delivery.messages import check_receiver
from screening.delivery.smtp import check_mail_server
from screening.demo.cases import sample_photograph
from screening.errors import ScreeningError, UnreadableImageError
from screening.imaging.decode import read_dataset
from screening.imaging.photograph import Photograph
from screening.pacs.connect import open_archive
from screening.pacs.search.selection import further_modalities
from screening.report.style import load_style
from screening.runtime.logs import describe_unexpected
from screening.runtime.model import load_analyzer
from screening.settings.job import TRIAL_NOTICE
from screening.settings.site import Settings
from screening.store.database import Database, DatabaseError

_LEAST_FREE = 2**30
_RECENT_DAYS = 7


@dataclass(frozen=True)
class Check:
    """The result of one check."""

    name: str
    passed: bool
    text: str


def examine(settings: Settings) -> Iterator[Check]:
    checks: dict[str, Callable[[], str]] = {
        "data_dir": lambda: _folder(settings.data_dir, "data_dir"),
        "reports_dir": lambda: _folder(settings.reports_dir, "reports_dir"),
        "metrics": lambda: _metrics(settings),
        "database": lambda: _database(settings),
        "report": lambda: _report(settings),
        "archive": lambda: _archive(settings),
        "model": lambda: _model(settings),
    }
    if settings.run.trial:
        checks["trial"] = lambda: TRIAL_NOTICE
    if hl7 := settings.hl7:
        checks["hl7"] = lambda: check_receiver(hl7)
    if mail := settings.mail:
        checks["mail"] = lambda: check_mail_server(mail)
    if settings.review.sso:
        checks["sign-on"] = lambda: _sign_on(settings)
    for name, check in checks.items():
        try:
            yield Check(name, True, check())
        except ScreeningError as error:
            yield Check(name, False, str(error))
        except Exception as error:  # noqa: BLE001 - one broken check must not hide the others
            yield Check(name, False, f"{describe_unexpected(error)} Install screening again.")


def _folder(folder: Path, key: str) -> str:
    try:
        existing = next(place for place in (folder, *folder.parents) if place.exists())
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        raise ScreeningError(
            f"{folder} cannot be written to: {error.strerror}. Give it to the user who runs the job, or change {key}."
        ) from None
    free = shutil.disk_usage(existing).free
    if free < _LEAST_FREE:
        raise ScreeningError(f"The disk of {folder} has only {free // 2**20} MB free. Make room, or change {key}.")
    return f"{folder} {'is writable' if existing == folder else 'can be created'}; {free / 2**30:.0f} GB free."


def _metrics(settings: Settings) -> str:
    folder = settings.metrics_file.parent
    if folder != settings.data_dir:
        _folder(folder, "[monitoring] metrics_file")
        if not folder.is_dir():
            raise ScreeningError(f"There is no folder {folder}. Create it, or change [monitoring] metrics_file.")
    return f"Each run writes {settings.metrics_file}."


def _database(settings: Settings) -> str:
    with Database(settings) as database:
        kind = "SQLite" if database.is_sqlite else "PostgreSQL"
        try:
            current = database.is_current()
            if not (current or database.may_create_tables()):
                raise ScreeningError("The role may not create tables. Make it the owner of the database.")
        except DatabaseError as error:
            advice = "Check the disk, or restore a backup." if database.is_sqlite else "Check [database] url."
            raise ScreeningError(f"{error} {advice}") from None
    return f"{kind}, up to date." if current else f"{kind}; the next run creates or upgrades its tables."


def _report(settings: Settings) -> str:
    load_style(settings.report)
    return "Wording, theme, logo and fonts can be read."


def _archive(settings: Settings) -> str:
    """Search, and retrieve one image, since archives often let a caller find what it may not retrieve."""
    days = (date.today() - timedelta(days=_RECENT_DAYS), date.today())
    with closing(open_archive(settings.pacs, settings.select)) as archive:
        archive.check()
        with archive.survey() as survey:
            listing = survey.studies(days)
            further = survey.studies(days, further_modalities(settings.select))
            if listing.gap:
                raise ScreeningError(listing.gap)
            studies = list(survey.contents([*{**further.studies, **listing.studies}.values()]))
        found = [study for study in studies if study.instances]
        rules = Counter(study.left_out for study in studies if study.left_out)
        left_out = "".join(f" Left out by [select] {rule} ({rule.words}): {count}." for rule, count in rules.items())
        if not found:
            return (
                f"It answers, but lists no study to screen in the last {_RECENT_DAYS} days, so retrieving was not "
                f"tried.{left_out or ' If there should be some, check [select].'}"
            )
        (answer,) = archive.retrieve(found[-1].instances[:1])
    if answer.data is None:
        raise ScreeningError(f"A trial retrieve failed. {answer.failure} Ask the PACS administrator what its log says.")
    try:
        read_dataset(answer.data)
    except UnreadableImageError as error:
        raise ScreeningError(f"Instance {answer.ref.instance_uid} arrived damaged. {error}") from None
    untried = " Sending is first tried by a run." if settings.send.kinds else ""
    return (
        f"Studies to screen in the last {_RECENT_DAYS} days: {len(found)}. One image was retrieved.{left_out}{untried}"
    )


def _sign_on(settings: Settings) -> str:
    try:
        from screening.review.sso import check_provider
    except ImportError:
        raise ScreeningError("[review.sso] needs the `sso` extra. Install it.") from None
    assert settings.review.sso
    return check_provider(settings.review.sso)


def _model(settings: Settings) -> str:
    analyzer = load_analyzer(settings.model, settings.referral)
    (result,) = analyzer.analyze([Photograph.from_array(sample_photograph())])
    if result.disc_centre is None:
        raise ScreeningError(f"{analyzer.model_name} finds no disc in a clear photograph. Check [model] dir.")
    return f"{analyzer.model_name} ({analyzer.model_hash[:12]}) analysed a sample photograph."
