"""From retrieved instances to their rows: decode, analyse, store."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field

from screening.errors import SkippedImageError, UnreadableImageError
from screening.imaging.decode import eye_of, identity_of, photographs_of, read_dataset
from screening.imaging.decode.header import camera_of, text
from screening.imaging.photograph import Photograph
from screening.imaging.pictures import make_pictures
from screening.nightly.access import RunContext
from screening.outcome.assess import ERASED
from screening.outcome.record import Finding, ModelProvenance
from screening.pacs.objects import cut_header
from screening.pacs.search.selection import skip_reason
from screening.results import Outcome, PhotographResult, Reason
from screening.runtime import model
from screening.runtime.timing import stage
from screening.runtime.workers import heartbeat
from screening.store import ledger
from screening.store.database import Database
from screening.store.erasure import was_erased
from screening.store.ledger import Header, WaitingInstance
from screening.store.photographs import save_findings
from screening.store.tables import InstanceState

logger = logging.getLogger(__name__)


@dataclass
class _Reading:
    """What has been made of one retrieved instance so far."""

    instance: WaitingInstance
    header: Header | None = None
    photographs: list[Photograph] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    failure: str | None = None

    def skip(self, reason: Reason) -> None:
        eye = self.header.eye if self.header else None
        self.findings = [Finding(PhotographResult(Outcome.SKIPPED, (reason,), eye))]


def read_instances(database: Database, context: RunContext, retrieved: Sequence[tuple[WaitingInstance, bytes]]) -> None:
    """Decode, analyse and store. Heartbeats name the instances in hand, so that a crash finds its culprit."""
    with stage("decode"):
        readings = [_decode(database, context, instance, data) for instance, data in retrieved]
    heartbeat()
    if decoded := [reading for reading in readings if reading.photographs]:
        _analyse(context, decoded)
        heartbeat()
    with stage("store"), database.writing() as connection:
        for reading in readings:
            instance, failure = reading.instance, reading.failure
            state = InstanceState.UNREADABLE if failure else InstanceState.DONE
            if ledger.settle(connection, instance, state, reading.header, failure) and reading.findings:
                save_findings(connection, instance.id, reading.findings)
            if failure:
                logger.error("An image cannot be read. %s", failure, extra=instance_fields(instance))


def instance_fields(instance: WaitingInstance) -> dict[str, dict[str, str]]:
    return {"fields": {"study_uid": instance.study_uid, "instance_uid": instance.instance_uid}}


def _decode(database: Database, context: RunContext, instance: WaitingInstance, data: bytes) -> _Reading:
    heartbeat([instance.id])
    reading = _Reading(instance)
    try:
        dataset = read_dataset(data, context.settings.run.charset)
        identity = identity_of(dataset)
        with database.reading() as connection:
            if was_erased(connection, identity):
                reading.skip(ERASED)
                return reading
        reading.header = Header(
            identity,
            eye_of(dataset),
            camera_of(dataset),
            cut_header(dataset),
            photographer=text(dataset, "OperatorsName"),
            referrer=text(dataset, "ReferringPhysicianName"),
            pixel_digest=hashlib.sha256(dataset.get("PixelData") or b"").hexdigest()[:32],
        )
        if instance.has_results_for(reading.header):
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
    heartbeat([reading.instance.id for reading in readings])
    owners = [(reading, photograph) for reading in readings for photograph in reading.photographs]
    with stage("analyse"):
        results = analyzer.analyze([photograph for _, photograph in owners])
    with stage("pictures"):
        for (reading, photograph), result in zip(owners, results, strict=True):
            provenance = ModelProvenance(
                analyzer.model_name, analyzer.model_hash, result.thresholds or analyzer.thresholds
            )
            reading.findings.append(Finding(result, make_pictures(photograph, result).to_bytes(), provenance))
