"""The one interface to C-GET, C-MOVE, DICOMweb and a folder."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import date
from enum import Enum
from typing import Protocol

from screening.dates import dicom_date
from screening.pacs.search.rows import PATIENT_KEYS, Row, number_of
from screening.pacs.search.selection import SelectRule

Days = tuple[date, date]
"""A range of study dates, ends included."""
ALL_DAYS: Days = (date(1900, 1, 1), date(2078, 12, 31))
"""As wide a range as the narrowest date type of SQL Server holds."""


@dataclass(frozen=True)
class InstanceRef:
    """An instance that the archive holds. The class is empty where the archive does not tell it."""

    study_uid: str
    series_uid: str
    instance_uid: str
    sop_class_uid: str = ""

    @property
    def uids(self) -> tuple[str, str, str]:
        return self.study_uid, self.series_uid, self.instance_uid


class StandIn(Enum):
    """A fault of a study, which is listed as one more instance and never arrives, so that the study is not cleared."""

    DAMAGED = "A file that seems to belong to this study has a damaged header. Export it again, or remove it."
    AMBIGUOUS = "The archive holds different photographs under the same UIDs. Give them new UIDs there."

    def ref(self, study_uid: str) -> InstanceRef:
        return InstanceRef(study_uid, self.name.lower(), self.name.lower())

    @classmethod
    def of(cls, ref: InstanceRef) -> "StandIn | None":
        return next((each for each in cls if ref == each.ref(ref.study_uid)), None)


@dataclass(frozen=True)
class ListedStudy:
    """A study as the archive lists it: in one row, or in several if several patients' studies share its UID."""

    rows: tuple[Row, ...]
    files: str = ""
    """In a folder, text that changes when any of the study's files does."""

    @property
    def study_uid(self) -> str:
        return self.rows[0]["StudyInstanceUID"]

    @property
    def study_date(self) -> date | None:
        return dicom_date(self.rows[0].get("StudyDate"))

    @property
    def count(self) -> int | None:
        """The number of its instances, if the archive tells it."""
        counts = [number_of(row.get("NumberOfStudyRelatedInstances")) for row in self.rows]
        return sum(filter(None, counts)) if all(counts) else None

    @property
    def patient(self) -> str:
        """Text that changes when the study's patient, date or order is corrected."""
        return "\n".join(sorted({"\\".join(row.get(key, "") for key in PATIENT_KEYS) for row in self.rows}))

    @property
    def extent(self) -> str:
        """Text that changes when the study gains or loses instances. It is empty if the archive gives no counts."""
        return self.files or (f"{self.count} in {self.rows[0].get('NumberOfStudyRelatedSeries')}" if self.count else "")


@dataclass(frozen=True)
class Listing:
    """The studies that the archive gave for a range, by UID."""

    studies: Mapping[str, ListedStudy]
    gap: str | None = None
    """Why there may be more, if there may."""


@dataclass(frozen=True)
class FoundStudy:
    """A study with all of its instances that are worth retrieving."""

    study_uid: str
    study_date: date | None
    instances: tuple[InstanceRef, ...]
    left_out: SelectRule | None = None
    """The rule by which none of its photographs is selected, if that is so."""
    in_doubt: bool = False
    """Whether the archive listed nothing in it, or less than its own count. It may not have caught up yet."""


@dataclass(frozen=True)
class Retrieved:
    """One asked-for instance: a DICOM file's bytes, or why there are none."""

    ref: InstanceRef
    data: bytes | None = None
    failure: str | None = None


class Survey(Protocol):
    """One look at what an archive holds."""

    @property
    def longest(self) -> int:
        """The most studies that the archive has given in one answer, or 0 if it caps its answers."""

    def studies(self, days: Days | None, modalities: Sequence[str] | None = None) -> Listing:
        """List the studies of these days, or all, dated or not. The modalities are by default those of `[select]`."""

    def look_up(self, study_uid: str) -> ListedStudy | None:
        """Ask for one study by its UID. None means that the archive has answered in full, and without it."""

    def contents(self, studies: Sequence[ListedStudy], *, if_cheap: bool = False) -> Iterator[FoundStudy]:
        """Yield each study that can be listed in full, and only then raise if one could not be.

        With `if_cheap`, studies that would need queries of their own are passed over.
        """

    def has_removed(self, ref: InstanceRef, on_request: bool = False) -> bool:
        """Whether an instance has been taken out of its study. An archive must deny having it when asked by UID.

        A file that has left a folder was merely moved away, unless a user's request says that it was a correction.
        """


class Archive(Protocol):
    """A source of photographs. Every call has a timeout, and raises ArchiveError if it is unreachable or refuses."""

    def check(self) -> None:
        """Prove that the archive answers and accepts us."""

    def survey(self, longest: int = 0) -> AbstractContextManager[Survey]:
        """Begin a survey. `longest` is an earlier one's, and spares the queries that look for a cap."""

    def retrieve(self, refs: Sequence[InstanceRef]) -> Iterator[Retrieved]:
        """Give one answer for each reference, in any order. A file's header has the three UIDs asked for."""

    def send(self, data: bytes, more: bool = False) -> None:
        """Store a DICOM file; return only once the archive has confirmed it.

        With `more`, the association stays open for the next one, until `close`.
        """

    def close(self) -> None:
        """Release associations, sessions and listeners."""
