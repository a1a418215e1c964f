"""Small instances, and short ways to ask an archive about them."""

from contextlib import closing
from datetime import date
from io import BytesIO

import numpy as np
from PIL import Image
from pydicom import dcmread, uid

from screening.demo.wrap import wrap_photograph
from screening.errors import ArchiveError
from screening.pacs.archive import InstanceRef
from screening.pacs.connect import open_archive
from screening.results import Eye, Identity
from screening.settings.pacs import SelectSettings

DAY = date(2026, 3, 10)
WEEK = (date(2026, 3, 7), date(2026, 3, 13))
PIXELS = np.random.default_rng(0).integers(0, 256, (16, 24, 3), dtype=np.uint8)


def picture_file(kind="JPEG", **options):
    buffer = BytesIO()
    Image.fromarray(PIXELS).save(buffer, kind, **options)
    return buffer.getvalue()


JPEG = picture_file()


def photograph(study=1, number=1, *, series=1, day=DAY, picture=JPEG, **attributes):
    identity = Identity(f"MRN{study:05}", "", "Łęcki^山田", date(1950, 6, 1), "F", f"2.25.{study}", day)
    series_uid = f"{identity.study_uid}.{series}"
    dataset = wrap_photograph(
        picture,
        identity,
        Eye.LEFT,
        series_uid=series_uid,
        instance_uid=f"{series_uid}.{number}",
        instance_number=number,
    )
    dataset.update({"SeriesNumber": series, **attributes})
    return dataset


def result(study=1, sop_class=uid.EncapsulatedPDFStorage):
    return photograph(study, series=9, picture=PIXELS, SOPClassUID=sop_class, Modality="DOC", Manufacturer="screening")


def large_photograph(study=1, number=1):
    """1.5 MB."""
    return photograph(study, number, picture=np.zeros((700, 750, 3), np.uint8))


def reusing_uids():
    """Three patients' studies. The second has the first's instance UIDs, and the third its series' UID too."""
    return [
        photograph(study, number, SeriesInstanceUID=f"2.25.{series}.1", SOPInstanceUID=f"2.25.61.1.{number}")
        for study, series in ((61, 61), (62, 62), (63, 61))
        for number in (1, 2)
    ]


def ref(dataset):
    return InstanceRef(dataset.StudyInstanceUID, dataset.SeriesInstanceUID, dataset.SOPInstanceUID)


def uids(datasets):
    return sorted(dataset.SOPInstanceUID for dataset in datasets)


def archive(pacs, **select):
    return closing(open_archive(pacs, SelectSettings(**select)))


def check(pacs):
    with archive(pacs) as opened:
        opened.check()


def surveyed(survey, days=WEEK):
    """The studies of these days, or without a date, that have instances to retrieve."""
    listed = {**survey.studies(None).studies, **(dated := survey.studies(days)).studies}
    wanted = [study for study in listed.values() if days[0] <= (study.study_date or days[0]) <= days[1]]
    yield from (study for study in survey.contents(wanted) if study.instances)
    if dated.gap:
        raise ArchiveError(dated.gap)


def found_in(opened, days=WEEK):
    with opened.survey() as survey:
        return list(surveyed(survey, days))


def found(pacs, days=WEEK, **select):
    """The instances' UIDs, with any repeats."""
    with archive(pacs, **select) as opened:
        return sorted(instance.instance_uid for study in found_in(opened, days) for instance in study.instances)


def retrieved(pacs, datasets):
    """The answers, in the order of the datasets."""
    refs = [ref(dataset) for dataset in datasets]
    with archive(pacs) as opened:
        answers = sorted(opened.retrieve(refs), key=lambda answer: refs.index(answer.ref))
    assert [answer.ref for answer in answers] == refs
    assert all((answer.data is None) != (answer.failure is None) for answer in answers)
    return answers


def assert_as_stored(answers, datasets):
    for answer, dataset in zip(answers, datasets, strict=True):
        assert answer.failure is None, answer
        copy = dcmread(BytesIO(answer.data))
        assert copy.file_meta.TransferSyntaxUID == dataset.file_meta.TransferSyntaxUID
        assert (ref(copy), copy.PatientID, copy.PatientName) == (ref(dataset), dataset.PatientID, dataset.PatientName)
        assert copy.PixelData == dataset.PixelData


def send(pacs, data):
    with archive(pacs) as opened:
        opened.send(data)
