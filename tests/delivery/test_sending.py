from pydicom.uid import ComprehensiveSRStorage, EncapsulatedPDFStorage, SegmentationStorage

from screening.admin.status import read_status
from screening.results import Eye
from screening.store import tables
from tests.support.scripted_pacs import abort, answer
from tests.support.site import on_sqlite, pdf_text, photograph, visit

EVERYTHING = {"pdf": True, "sr": True, "seg": True}


def counts(site):
    return [len(site.sent(kind)) for kind in (EncapsulatedPDFStorage, ComprehensiveSRStorage, SegmentationStorage)]


@on_sqlite
def test_nothing_is_sent_until_the_site_says_so(site):
    site.add()
    site.run()
    site.configure(send=EVERYTHING)
    site.run()
    assert counts(site) == [0, 0, 0]
    site.run("refresh", since=visit().study_date)
    assert counts(site) == [1, 1, 2]


def test_a_late_image_replaces_the_reports_and_adds_one_segmentation(site):
    site.configure(send=EVERYTHING)
    study = site.add(left="blurred")
    site.run()
    assert counts(site) == [1, 1, 1]
    (document,) = site.sent()
    assert document.EncapsulatedDocument[: document.EncapsulatedDocumentLength] == site.files[0].read_bytes()
    site.pacs.add(photograph(study, Eye.LEFT))
    site.run()
    assert counts(site) == [2, 2, 2]
    assert [row.data for row in site.table(tables.outbox)] == [None] * 6


def test_a_refused_kind_holds_up_no_other_and_waits_for_the_next_run(site):
    site.configure(send=EVERYTHING)
    site.add()
    site.pacs.on_store = lambda _, event: 0xA900 if event.request.AffectedSOPClassUID == SegmentationStorage else None
    assert not site.run().good
    assert counts(site) == [1, 1, 0]
    assert ["0xA900" in each.cause for each in read_status(site.settings, 5).troubles] == [True, True]
    site.configure(send={"seg": False})
    assert site.run().good
    site.configure(send=EVERYTHING)
    site.pacs.on_store = None
    assert site.run().good and counts(site) == [1, 1, 2]


@on_sqlite
def test_an_archive_that_hangs_up_on_one_kind_holds_up_neither_screening_nor_the_pdfs(site):
    site.configure(send=EVERYTHING, run={"batch_size": 1})
    for _ in range(8):
        site.add(left=None)

    def hang_up_on_segmentations(pacs, event):
        return abort(pacs, event) if event.request.AffectedSOPClassUID == SegmentationStorage else None

    site.pacs.on_store = hang_up_on_segmentations
    assert not site.run().good
    assert (len(site.files), counts(site)) == (8, [8, 8, 0])


def test_a_retry_sends_the_very_same_bytes(site):
    site.configure(send={"pdf": True})
    site.add()
    received = []

    def lose_two_confirmations(pacs, event):
        received.append(event.encoded_dataset())
        return abort(pacs, event) if len(received) < 3 else None

    site.pacs.on_store = lose_two_confirmations
    assert any(site.run().good for _ in range(3))
    assert len(received) == 3 and len(set(received)) == 1


def test_an_unsent_report_that_no_longer_holds_is_never_sent(site):
    site.configure(send={"pdf": True})
    study = site.add()
    site.pacs.on_store = answer(0xA700)
    site.run()
    site.pacs.on_store = None
    site.pacs.add(photograph(study, Eye.LEFT, "glaucoma"))
    assert site.run().good
    (document,) = site.sent()
    assert "Refer for glaucoma assessment" in pdf_text(document.EncapsulatedDocument)


@on_sqlite
def test_a_sent_report_is_overruled_when_a_second_patient_turns_up_in_its_study(site):
    site.configure(send=EVERYTHING)
    study = site.add()
    site.run()
    site.pacs.add(photograph(visit("OTHER-1", study_uid=study.study_uid), Eye.LEFT))
    site.run()
    assert (counts(site), site.filed_outcomes) == ([2, 2, 2], ["incomplete"])
    assert "different patients" in pdf_text(site.sent()[-1].EncapsulatedDocument)


@on_sqlite
def test_files_are_named_by_day_and_outcome_and_closed_to_strangers(site):
    study = site.add(left="cupped")
    site.run()
    (path,) = site.files
    assert path.parent.name == str(study.study_date) and path.name.startswith("refer_")
    assert not any(part in path.name for part in (study.patient_id, study.study_uid, "Testperson"))
    assert path.stat().st_mode & 0o007 == path.parent.stat().st_mode & 0o007 == 0
    path.unlink()
    assert site.run().good and site.files == []
