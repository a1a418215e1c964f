"""What the three result objects share: their place in the study, their maker, and references to other objects."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from io import BytesIO
from typing import Self

from pydicom import Dataset, FileMetaDataset, dcmwrite
from pydicom.uid import UID, ExplicitVRLittleEndian, generate_uid

from screening.errors import ScreeningError
from screening.imaging.decode import header
from screening.imaging.decode.kinds import sop_classes
from screening.pacs.objects import codes
from screening.pacs.objects.source import patient_and_study, put
from screening.results import PhotographResult, StudyResult

MANUFACTURER = "screening"
"""Also how the product knows its own results."""
VERSION = version("screening")


@dataclass(frozen=True)
class ObjectRef:
    """An object in the same study."""

    sop_class_uid: str
    series_uid: str
    instance_uid: str

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        sop_class = next(iter(sop_classes(dataset)), "")
        return cls(sop_class, header.text(dataset, "SeriesInstanceUID"), header.text(dataset, "SOPInstanceUID"))

    @property
    def complete(self) -> bool:
        return bool(self.sop_class_uid and self.series_uid and self.instance_uid)

    def item(self, **attributes: object) -> Dataset:
        """Return the SOP Instance Reference Macro, with further attributes."""
        reference = codes.item(**attributes)
        put(reference, "ReferencedSOPClassUID", self.sop_class_uid)
        put(reference, "ReferencedSOPInstanceUID", self.instance_uid)
        return reference


@dataclass(frozen=True)
class Signer:
    """The reader who has signed a result."""

    name: str
    organization: str
    signed_at: datetime

    @property
    def person_name(self) -> str:
        """The name, all as family name since its parts are unknown. The caret marks it as no retired form."""
        return f"{_plain(self.name, 63)}^"

    def observer(self) -> Dataset:
        """Return an item of the Verifying Observer Sequence."""
        return codes.item(
            VerifyingObserverName=self.person_name,
            VerifyingObserverIdentificationCodeSequence=[],
            VerifyingOrganization=_plain(self.organization, 64) or "Unnamed site",
            VerificationDateTime=f"{self.signed_at:%Y%m%d%H%M%S%z}",
        )


def _plain(text: str, most_bytes: int) -> str:
    return " ".join(re.sub(r"[\\^=]", " ", text).split()).encode()[:most_bytes].decode(errors="ignore")


def series_description(kind: str, study: StudyResult, version: int, signer: Signer | None) -> str:
    """Return what a PACS shows in its list of series: enough to tell a report from the one that it replaces."""
    outcome = study.outcome.replace("_", " ") + (f" ({study.grade})" if study.grade else "")
    return f"Glaucoma {kind} v{version}: {outcome}, {'signed' if signer else 'unsigned'}"


def new_uid() -> UID:
    """Return a UID under 2.25, from a random UUID, which needs no registered root."""
    return generate_uid(prefix=None)


def new_instance(
    sop_class: UID, modality: str, description: str, series_number: int, sources: Sequence[Dataset], model_hash: str
) -> Dataset:
    """Begin the only instance of a new series in the sources' study.

    A replacement gets a new series too: viewers open a series at its first instance, which would be the stale one.
    """
    _check_one_study(sources)
    dataset = patient_and_study(sources[0])
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    dataset.SOPClassUID = dataset.file_meta.MediaStorageSOPClassUID = sop_class
    dataset.SOPInstanceUID = dataset.file_meta.MediaStorageSOPInstanceUID = new_uid()
    dataset.SeriesInstanceUID = new_uid()
    dataset.Modality, dataset.SeriesDescription = modality, description
    dataset.SeriesNumber, dataset.InstanceNumber = series_number, 1
    dataset.Manufacturer = dataset.ManufacturerModelName = MANUFACTURER
    dataset.DeviceSerialNumber = "0"  # Required in a segmentation, although software has none.
    dataset.SoftwareVersions = [VERSION, model_hash[:64]]

    # The offset that the study's time is in applies to every time in the object.
    offset = dataset.get("TimezoneOffsetFromUTC")
    now = datetime.now(UTC).astimezone(datetime.strptime(offset, "%z").tzinfo if offset else None)
    dataset.SeriesDate = dataset.ContentDate = dataset.InstanceCreationDate = f"{now:%Y%m%d}"
    dataset.SeriesTime = dataset.ContentTime = dataset.InstanceCreationTime = f"{now:%H%M%S}"
    return dataset


def _check_one_study(sources: Sequence[Dataset]) -> None:
    keys = {(header.text(source, "StudyInstanceUID"), header.text(source, "PatientID")) for source in sources}
    if len(keys) > 1:
        raise ScreeningError("The images name different studies or patients, so no result can be filed with them.")
    if not keys or not keys.pop()[0]:
        raise ScreeningError("No image names its study (Study Instance UID), so no result can be filed in it.")


def references(sources: Iterable[Dataset]) -> list[ObjectRef]:
    """Return a reference to each instance, once. One that lacks a UID cannot be referred to."""
    return [ref for ref in dict.fromkeys(map(ObjectRef.of, sources)) if ref.complete]


def frame_of(source: Dataset, result: PhotographResult) -> int | None:
    """Return the frame to name in a reference. One that means a whole instance must name none."""
    several = max(header.integer(source, "NumberOfFrames"), result.frame or 1) > 1
    return result.frame if several else None


def by_series(refs: Sequence[ObjectRef], keyword: str, **attributes: object) -> list[Dataset]:
    """Return the items of a Referenced Series Sequence, each listing its instances under `keyword`."""
    items = []
    for series_uid in dict.fromkeys(ref.series_uid for ref in refs):
        items.append(codes.item(**{keyword: [ref.item(**attributes) for ref in refs if ref.series_uid == series_uid]}))
        put(items[-1], "SeriesInstanceUID", series_uid)
    return items


def in_study(dataset: Dataset, refs: Sequence[ObjectRef], **attributes: object) -> list[Dataset]:
    """Return the Hierarchical SOP Instance Reference Macro, for objects in the study of `dataset`."""
    study = codes.item(ReferencedSeriesSequence=by_series(refs, "ReferencedSOPSequence", **attributes))
    study.add(dataset["StudyInstanceUID"])
    return [study]


def name_predecessor(document: Dataset, replaces: ObjectRef | None) -> None:
    if replaces:
        purpose = codes.coded(codes.REPLACED_REPORT)
        document.PredecessorDocumentsSequence = in_study(document, [replaces], PurposeOfReferenceCodeSequence=purpose)


def encode(dataset: Dataset) -> bytes:
    """Return a result object as a DICOM file."""
    buffer = BytesIO()
    dcmwrite(buffer, dataset, enforce_file_format=True)
    return buffer.getvalue()
