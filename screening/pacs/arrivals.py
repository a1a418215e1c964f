"""The check that an archive delivered what it was asked for.

Cameras reuse UIDs, and archives look an instance up by its own UID alone, so an answer may be another patient's.
"""

from collections.abc import Sequence
from io import BytesIO

from screening.errors import UnreadableImageError
from screening.pacs.archive import InstanceRef, Retrieved, StandIn
from screening.pacs.headers import read_row
from screening.pacs.search.rows import UID_KEYS, Row

FOREIGN = "The archive sent another instance than the one asked for. A camera may be reusing UIDs."


def visit_of(row: Row) -> tuple[str, str]:
    """The patient and the day. Objects with the same UIDs that differ in these are no copies of each other."""
    return row.get("PatientID", "").casefold(), row.get("StudyDate", "")


class Arrivals:
    """What has arrived for a request of instances of one series."""

    def __init__(self, refs: Sequence[InstanceRef]) -> None:
        self.refs = refs
        self._by_uid = {ref.instance_uid: ref for ref in refs}
        self._answers: dict[InstanceRef, Retrieved] = {}
        self._visits: dict[InstanceRef, tuple[str, str]] = {}
        self.mistaken: set[InstanceRef] = set()
        """Those for which an object of another study or series came."""

    def offer(self, data: bytes, instance_uid: str | None = None) -> bool:
        """Take a DICOM file, which may have been announced by a UID. False if no such instance was asked for."""
        ref = self._by_uid.get(instance_uid or "")
        if instance_uid and ref is None:
            return False
        try:
            row = read_row(BytesIO(data))
        except UnreadableImageError as error:
            if ref:
                self._answers.setdefault(ref, Retrieved(ref, failure=str(error)))
            return ref is not None
        if not (ref := ref or self._by_uid.get(row.get("SOPInstanceUID", ""))):
            return False
        if tuple(row.get(key) for key in UID_KEYS.values()) != ref.uids:
            self.mistaken.add(ref)
        elif self._visits.setdefault(ref, visit_of(row)) != visit_of(row):
            self._answers[ref] = Retrieved(ref, failure=StandIn.AMBIGUOUS.value)
        else:
            self._answers.setdefault(ref, Retrieved(ref, data))
        return True

    @property
    def answers(self) -> dict[InstanceRef, Retrieved]:
        """A copy, which a late delivery does not change."""
        return dict(self._answers)

    @property
    def missing(self) -> list[InstanceRef]:
        return [ref for ref in self.refs if ref not in self._answers]
