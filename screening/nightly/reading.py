"""From retrieved instances to their rows: decode, analyse, store."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

from pydicom import Dataset

from screening.delivery.verdict import ERASED
from screening.errors import SkippedImageError, UnreadableImageError
from screening.imaging.decode import eye_of, identity_of, photographs_of, read_dataset
from screening.imaging.decode.header import text
from screening.imaging.photograph import Photograph
from screening.imaging.pictures import make_pictures
from screening.nightly.access import RunContext
from screening.pacs.objects import cut_header
from screening.pacs.search.selection import skip_reason
from screening.results import Outcome, PhotographResult, Reason
from screening.runtime import model
from screening.runtime.timing import stage
from screening.runtime.workers import heartbeat
from screening.store import ledger
from screening.store.database import Database
from screening.store.erasure import patient_was_erased
from screening.store.ledger import Entry, Header
from screening.store.photographs import Finding, ModelProvenance, save_findings
from screening.store.tables import InstanceState

logger = logging.getLogger(__name__)


@dataclass
class _Reading:
    entry: Entry
    header: Header | None = None
    photographs: list[Photograph] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    failure: str | None = None

    def skip(self, reason: Reason) -> None:
        eye = self.header.eye if self.header else None
        self.findings = [Finding(PhotographResult(Outcome.SKIPPED, (reason,), eye))]


def read_instances(database: Database, context: RunContext, retrieved: Sequence[tuple[Entry, bytes]]) -> None:
    """The heartbeats name the instances whose pixels are being worked on, so that a crash finds its culprit."""
    with stage("decode"):
        readings = [_decode(database, context, entry, data) for entry, data in retrieved]
    heartbeat()
    if decoded := [reading for reading in readings if reading.photographs]:
        _analyse(context, decoded)
        heartbeat()
    with stage("store"), database.writing() as connection:
        for reading in readings:
            entry, failure = reading.entry, reading.failure
            state = InstanceState.UNREADABLE if failure else InstanceState.DONE
            if ledger.settle(connection, entry, state, reading.header, failure) and reading.findings:
                save_findings(connection, entry.id, reading.findings)
            if failure:
                logger.error("An image cannot be read. %s", failure, extra=entry_fields(entry))


def entry_fields(entry: Entry) -> dict[str, dict[str, str]]:
    return {"fields": {"study_uid": entry.study_uid, "instance_uid": entry.instance_uid}}


def _decode(database: Database, context: RunContext, entry: Entry, data: bytes) -> _Reading:
    heartbeat([entry.id])
    reading = _Reading(entry)
    try:
        dataset = read_dataset(data, context.settings.run.charset)
        identity = identity_of(dataset)
        with database.reading() as connection:
            if patient_was_erased(connection, identity):
                reading.skip(ERASED)
                return reading
        reading.header = Header(identity, eye_of(dataset), _camera(dataset), cut_header(dataset))
        # A refresh reads only the header, unless the archive has also corrected the eye.
        if entry.state == InstanceState.STALE and entry.eye == reading.header.eye:
            return reading
        if reason := skip_reason(dataset, context.settings.select):
            reading.skip(reason)
        else:
            reading.photographs = photographs_of(dataset)
    except SkippedImageError as error:
        reading.skip(Reason("skipped", str(error)))
    except UnreadableImageError as error:
        reading.failure = str(error)
    return reading


def _analyse(context: RunContext, readings: Sequence[_Reading]) -> None:
    analyzer = model.load_analyzer(context.settings.model, context.settings.referral)
    judge = ModelProvenance(analyzer.model_name, analyzer.model_hash, analyzer.thresholds)
    heartbeat([reading.entry.id for reading in readings])
    owners = [(reading, photograph) for reading in readings for photograph in reading.photographs]
    with stage("analyse"):
        results = analyzer.analyze([photograph for _, photograph in owners])
    with stage("pictures"):
        for (reading, photograph), result in zip(owners, results, strict=True):
            reading.findings.append(Finding(result, make_pictures(photograph, result).to_bytes(), judge))


def _camera(dataset: Dataset) -> str:
    parts = (text(dataset, keyword) for keyword in ("StationName", "ManufacturerModelName", "DeviceSerialNumber"))
    return " ".join(filter(None, parts)) or "unnamed"
