"""The one interface to C-GET, C-MOVE, DICOMweb and a folder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Protocol

STAND_IN = "damaged-"
"""The start of the UID that is made up for a file whose header does not give one."""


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


@dataclass(frozen=True)
class FoundStudy:
    """A selected study, with the instances that are worth retrieving."""

    study_uid: str
    study_date: date | None
    instances: tuple[InstanceRef, ...]


@dataclass(frozen=True)
class Retrieved:
    """One asked-for instance: a DICOM file's bytes, or why there are none."""

    ref: InstanceRef
    data: bytes | None = None
    failure: str | None = None


class Archive(Protocol):
    """Every call has a timeout, and raises ArchiveError when the archive is unreachable or refuses."""

    def check(self) -> None:
        """Prove that the archive answers and accepts us."""

    def find(self, since: date, until: date) -> Iterator[FoundStudy]:
        """Every selected study dated in the range, ends included. An incomplete answer raises."""

    def retrieve(self, refs: Sequence[InstanceRef]) -> Iterator[Retrieved]:
        """Exactly one answer for each reference, in any order. A file's header has the three UIDs asked for."""

    def send(self, data: bytes, more: bool = False) -> None:
        """Store a DICOM file; return only once the archive has confirmed it.

        With `more`, the association stays open for the next one, until `close`.
        """

    def close(self) -> None:
        """Release associations, sessions and listeners."""
