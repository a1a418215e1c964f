"""What differs between the archive's list and the ledger. Nothing here writes."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from hashlib import sha256

from sqlalchemy import Connection

from screening.errors import ArchiveError
from screening.nightly.search.rules import Horizon, Step, is_corrected, is_flood, next_step
from screening.pacs.archive import FoundStudy, InstanceRef, ListedStudy, Survey
from screening.pacs.search.survey import STUDIES_A_QUERY
from screening.runtime.workers import heartbeat
from screening.settings.site import Settings
from screening.store import ledger, listings
from screening.store.erasure import erased_studies
from screening.store.listings import KnownStudy
from screening.store.tables.archive import Standing
from screening.store.watermark import site_digests

_DIGEST_LENGTH = 16


@dataclass(frozen=True)
class Pair:
    """A listed study, with its row as it would be now and as it was before."""

    listed: ListedStudy
    now: KnownStudy
    before: KnownStudy | None
    is_erased: bool = False


@dataclass
class Changes:
    """The listed studies, sorted by what they need."""

    to_examine: list[Pair] = field(default_factory=list)
    to_sample: list[Pair] = field(default_factory=list)
    """Recent and unchanged. Counts do not show one image taken out and another put in, so some are examined anyway."""
    to_note: list[KnownStudy] = field(default_factory=list)


@dataclass(frozen=True)
class Difference:
    """An examined study, beside the ledger."""

    pair: Pair
    found: FoundStudy
    new: tuple[InstanceRef, ...]
    """The instances that the ledger lacks."""
    unlisted: tuple[InstanceRef, ...]
    """Those that the ledger has and that were not found."""

    @property
    def is_corrected(self) -> bool:
        return self.pair.now.study_id is not None and is_corrected(self.pair.now, self.pair.before)

    @property
    def has_changed_files(self) -> bool:
        """Whether a file in a folder may have been written again, or to its end."""
        now, before = self.pair.now, self.pair.before
        if not (self.pair.listed.files and before and before.extent and now.study_id):
            return False
        return now.extent != before.extent and (now.instance_count or 0) >= (before.instance_count or 0)

    @property
    def is_news(self) -> bool:
        return bool(self.new) or self.is_corrected or self.has_changed_files

    @property
    def appearance(self) -> str:
        """A digest that stays the same once nothing more arrives in the study."""
        listed = self.pair.listed
        parts = (listed.study_uid, listed.patient, listed.extent, sorted(ref.uids for ref in self.found.instances))
        return sha256(ascii(parts).encode()).hexdigest()


def pair_up(
    connection: Connection | None, studies: Collection[ListedStudy], settings: Settings, horizon: Horizon
) -> list[Pair]:
    """Find each study's row. Before the first run there is no database, and none has one."""
    keys = [study.study_uid for study in studies]
    texts = [settings.select.model_dump_json(), *(text for study in studies for text in (study.patient, study.extent))]
    known: dict[str, KnownStudy] = {}
    erased: set[str] = set()
    if connection:
        keys = listings.keys_of(connection, keys)
        texts = [digest[:_DIGEST_LENGTH] for digest in site_digests(connection, *texts)]
        known = listings.load_known(connection, keys)
        unrecorded = [s for s, key in zip(studies, keys, strict=True) if not (key in known and known[key].study_id)]
        for some in listings.chunks(unrecorded):
            erased |= erased_studies(connection, {study.study_uid: study.rows[0].get("PatientID") for study in some})
    today, pairs = date.today(), []
    for study, key, patient, extent in zip(studies, keys, texts[1::2], texts[2::2], strict=True):
        day, before = study.study_date, known.get(key)
        was_there = horizon.is_asked_for(day) or not horizon.has_baseline
        standing = Standing.RECORDED if study.study_uid in erased else Standing.OLD
        blank = KnownStudy(key, day, standing, "", "", None, "", min(day, today) if day and was_there else today)
        now = replace(
            before or blank,
            study_date=day,
            patient=patient,
            extent=study.extent and extent,
            instance_count=study.count,
            selection=texts[0],
        )
        pairs.append(Pair(study, now, before, study.study_uid in erased))
    return pairs


def sort_out(pairs: Sequence[Pair], horizon: Horizon, late_limit: int, chosen: Collection[str] = ()) -> Changes:
    """Sort the studies by what they need, the newest first. The `chosen` ones are examined in any case."""
    by_step: dict[Step, list[Pair]] = {step: [] for step in Step}
    for pair in pairs:
        step = next_step(pair.now, pair.before, horizon, pair.is_erased)
        by_step[Step.EXAMINE if pair.listed.study_uid in chosen else step].append(pair)
    changes = Changes(by_step[Step.EXAMINE], to_note=[pair.now for pair in by_step[Step.NOTE]])
    late = by_step[Step.EXAMINE_LATE]
    if is_flood([pair.now.study_date for pair in late], late_limit):
        changes.to_note += [replace(pair.now, standing=Standing.HELD) for pair in late]
    else:
        changes.to_examine += late
    changes.to_examine.sort(key=lambda pair: pair.now.study_date or date.max, reverse=True)
    recent = [pair for pair in by_step[Step.NOTHING] if pair.now.study_id and horizon.is_recent(pair.now)]
    recent.sort(key=lambda pair: pair.now.examined_at.timestamp() if pair.now.examined_at else 0)
    changes.to_sample = recent[:STUDIES_A_QUERY]
    return changes


def examine(survey: Survey, pairs: Sequence[Pair], *, if_cheap: bool = False) -> Iterator[dict[str, FoundStudy]]:
    """Yield the studies' contents in groups. What the archive lists before it fails is yielded before the error."""
    group: dict[str, FoundStudy] = {}
    try:
        for found in survey.contents([pair.listed for pair in pairs], if_cheap=if_cheap):
            heartbeat()
            group[found.study_uid] = found
            if len(group) == STUDIES_A_QUERY:
                yield group
                group = {}
    except ArchiveError:
        yield group
        raise
    if group:
        yield group


def differences(
    connection: Connection | None, found: Mapping[str, FoundStudy], pairs: Mapping[str, Pair]
) -> Iterable[Difference]:
    recorded = ledger.known_instances(connection, found) if connection else {}
    for study_uid, study in found.items():
        known = {InstanceRef(study_uid, *uids) for uids in recorded.get(study_uid, ())}
        known_uids, listed_uids = {ref.uids for ref in known}, {ref.instance_uid for ref in study.instances}
        new = tuple(ref for ref in study.instances if ref.uids not in known_uids)
        yield Difference(pairs[study_uid], study, new, tuple(r for r in known if r.instance_uid not in listed_uids))
