from concurrent.futures import ThreadPoolExecutor

import pytest
from pydicom.uid import ComprehensiveSRStorage, SegmentationStorage

from screening.results import Eye
from screening.store import tables
from screening.training.labels import load_labelled
from screening.training.manifest import read_manifests
from tests.support.reading import listed, path_of, words_of
from tests.support.scripted_pacs import answer
from tests.support.shapes import measured
from tests.support.site import PATIENT_ID, ColourAnalyzer, days_ago, on_sqlite, pdf_text, photograph, visit


class Stricter(ColourAnalyzer):
    """A new model, whose score refers every left eye."""

    def _result(self, photograph):
        result = super()._result(photograph)
        if photograph.eye == Eye.RIGHT:
            return result
        return measured(Eye.LEFT, result.measures.vcdr, 0.9, frame=1, quality=0.9)


def screened(site, **eyes):
    study = site.add(**eyes)
    site.run()
    return study


def test_signing_keeps_the_automatic_result_and_amends_every_copy(site, visitor):
    site.configure(send={"pdf": True, "sr": True, "seg": True})
    study, reader = screened(site, left="cupped"), visitor()
    before = site.table(tables.photographs)
    assert "Signed by Test Reader1" in words_of(reader.sign(study, "no_referral", left=0.5))

    assert (site.table(tables.photographs), site.filed_outcomes) == (before, ["no_referral"])
    text = pdf_text(site.files[0])
    assert all(words in text for words in ("amended and signed", "automatic 0.80", "Automatic result: refer", "0.50"))
    (row,) = [row for row in site.rows() if row["eye"] == "L"]
    assert [
        row[key] for key in ("study_outcome", "automatic_study_outcome", "reviewed_by", "vcdr", "corrected_vcdr")
    ] == [*("no_referral", "refer", "Test Reader1", "0.8", "0.5")]

    assert site.run().counts["sent"] == 3 and listed(site) == []
    first, amended = site.sent()
    assert amended.EncapsulatedDocument[: amended.EncapsulatedDocumentLength] == site.files[0].read_bytes()
    assert first.SOPInstanceUID in str(amended.PredecessorDocumentsSequence[0])
    assert site.sent(ComprehensiveSRStorage)[-1].VerifyingObserverSequence[0].VerifyingObserverName == "Test Reader1^"
    kinds = [each.SegmentSequence[1].SegmentAlgorithmType for each in site.sent(SegmentationStorage)]
    assert kinds == ["AUTOMATIC", "AUTOMATIC", "SEMIAUTOMATIC"]
    assert not any(site.run().counts.values())


@on_sqlite
def test_a_preview_saves_nothing_and_bad_input_loses_nothing(site, visitor):
    study, reader = screened(site), visitor()
    reader.open(study)
    preview = reader.ask(f"{reader.path}/preview", json={"edits": reader.edits(right=0.75)})
    assert "Right eye: vCDR 0.75" in words_of(preview) and "data:image" not in preview.text
    for edit, status in (
        ({"cup": [[0, 0]]}, 400),
        ({"cup": [[0, float("nan")]] * 4}, 400),
        ({"side": "X"}, 400),
        (0.001, 422),
    ):
        assert reader.ask(f"{reader.path}/preview", json={"edits": reader.edits(right=edit)}).status_code == status
    assert reader.ask(f"{reader.path}/preview", data="[").status_code == 400

    for outcome, note, words in (
        ("no_referral", " ", "Give a reason"),
        ("refer", "x" * 501, "up to 500"),
        ("", "", "could not be read"),
    ):
        assert words in reader.sign(study, outcome, note, right=0.75).json["error"]
    assert (site.table(tables.reviews), site.filed_outcomes) == ([], ["no_referral"])


@on_sqlite
def test_a_second_signature_keeps_the_corrections_until_they_are_reset(site, visitor):
    study, reader = screened(site), visitor()
    reader.sign(study, "refer", right=0.75)
    assert "is signed" in words_of(reader.sign(study, "refer", "Seen again."))
    assert "Right eye: vCDR 0.75" in pdf_text(site.files[0])
    reader.sign(study, "no_referral", right={})
    assert [len(row.corrections) for row in site.table(tables.reviews)] == [1, 1, 0]


def test_two_readers_cannot_overwrite_each_other(site, visitor):
    study = screened(site, left="cupped")
    readers = [visitor(f"reader{number}") for number in range(4)]
    for reader in readers:
        reader.open(study)
    with ThreadPoolExecutor(4) as pool:
        answers = [*pool.map(lambda reader: reader.decide("incomplete", "My own words."), readers)]
    assert sorted(each.status_code for each in answers) == [200, 409, 409, 409]
    (review,) = site.table(tables.reviews)
    assert all(f"Signed by {review.reader}" in each.open(study).text for each in readers)
    assert (len(site.table(tables.reports)), site.filed_outcomes) == (2, ["incomplete"])


@on_sqlite
def test_a_reader_cannot_sign_what_has_changed_behind_their_back(site, visitor):
    study, reader = screened(site), visitor()
    reader.open(study)
    site.pacs.add(photograph(study, Eye.LEFT, "cupped"))
    site.run()
    assert reader.decide("no_referral", "Looks fine.").status_code == 409
    assert site.filed_outcomes == ["refer"]


@on_sqlite
def test_what_cannot_be_signed_or_cleared(site, visitor):
    mixed, unread, one_eye = site.add(), site.add(), site.add(left=None)
    site.pacs.add(photograph(visit("OTHER-1", study_uid=mixed.study_uid), Eye.LEFT))
    withheld = photograph(unread, Eye.LEFT)
    site.pacs.add(withheld)
    site.pacs.on_instance[withheld.SOPInstanceUID] = answer(0xC000)
    site.run()
    reader = visitor()
    assert "cannot be cleared" in reader.sign(unread, "no_referral", "Fine.").text
    page = reader.open(mixed)
    assert "cannot be signed" in page.text and "Testperson" not in page.text and "data:image" not in page.text
    assert reader.decide("refer", "x").status_code == 422
    assert "is signed" in reader.sign(one_eye, "no_referral", "The left eye is a prosthesis.").text
    assert len(site.table(tables.reviews)) == 1


@on_sqlite
def test_a_signed_referral_stays_on_the_list_until_it_is_arranged(site, visitor):
    first, second = site.add(), site.add(left="cupped")
    site.run()
    reader = visitor()
    reader.sign(first, "refer", "A disc haemorrhage.")
    assert reader.ask("/next", json={}).json == {"address": path_of(site, second)}
    reader.sign(second, "refer", acknowledge=True)
    assert "No other study" in reader.ask("/next", json={}).text
    site.run()
    (entry,) = listed(site)
    assert (entry["study_uid"], entry["section"], entry["reviewed_by"]) == (first.study_uid, "referral", "Test Reader1")
    assert "A disc haemorrhage." in entry["reasons"]


@on_sqlite
@pytest.mark.parametrize(
    ("left", "signed", "late", "outcome"),
    [
        ("cupped", "no_referral", "healthy", "refer"),
        ("healthy", "no_referral", "cupped", "refer"),
        ("healthy", "refer", "healthy", "refer"),
        ("healthy", "incomplete", "healthy", "incomplete"),
        ("blurred", "incomplete", "healthy", "no_referral"),
    ],
)
def test_a_late_image_ends_a_signature_but_not_a_readers_worry(site, visitor, left, signed, late, outcome):
    study, reader = screened(site, left=left), visitor()
    reader.sign(study, signed, "As I see it.", acknowledge=True)
    site.pacs.add(photograph(study, Eye.LEFT, late))
    site.run()
    assert site.filed_outcomes == [outcome] and "have changed since Test Reader1 signed" in pdf_text(site.files[0])
    assert [row["study_outcome"] for row in listed(site)] == [outcome] * (outcome != "no_referral")
    assert {row["reviewed_by"] for row in site.rows()} == {""} and "have changed since" in reader.open(study).text


def test_a_signature_outlasts_a_redo_and_a_refresh_unless_there_is_something_new(site, visitor):
    study, reader = screened(site, right="cupped"), visitor()
    reader.sign(study, "no_referral", "A large disc.", left=0.45)
    site.analyzer = ColourAnalyzer("newer")
    site.run("redo", study_uids=(study.study_uid,))
    site.pacs.correct(PatientName="Corrected^Name")
    site.run("refresh", study_uids=(study.study_uid,))
    text = pdf_text(site.files[0])
    assert all(words in text for words in ("Signed by", "Corrected, Name", "Model newer", "automatic 0.40"))
    assert (site.filed_outcomes, listed(site)) == (["no_referral"], [])

    site.analyzer = Stricter("stricter")
    site.run("redo", study_uids=(study.study_uid,))
    assert (site.filed_outcomes, [row["section"] for row in listed(site)]) == (["refer"], ["referral"])


@on_sqlite
def test_a_readers_referral_survives_a_stray_image_of_another_patient(site, visitor):
    study = screened(site)
    visitor().sign(study, "refer", "A disc haemorrhage.", acknowledge=True)
    site.pacs.add(photograph(visit("OTHER-1", study_uid=study.study_uid), Eye.LEFT))
    site.run()
    assert [(row["section"], row["patient_id"]) for row in listed(site)] == [("referral", "")]


def test_corrections_export_as_a_manifest_without_identity_until_they_are_erased(site, visitor, command, tmp_path):
    studies = [site.add(day=days_ago(2)), site.add(), site.add(patient_id="OTHER-1")]
    site.run()
    export = ("export", "--config", site.config, "--corrections")
    assert command(*export, tmp_path / "a")[0] == 1
    reader = visitor()
    for study, vcdr in zip(studies, (0.3, 0.45, 0.55), strict=True):
        reader.sign(study, "no_referral", left=vcdr)
    assert "0.30 (" in pdf_text(reader.get(f"{path_of(site, studies[1])}/report.pdf").data)

    assert command(*export, tmp_path / "a")[0] == 0 and command(*export, tmp_path / "a")[0] == 2
    rows = sorted(read_manifests([tmp_path / "a" / "corrections.csv"]), key=lambda row: row.vcdr)
    assert rows[0].patient == rows[1].patient != rows[2].patient and {(row.view, row.eye) for row in rows} == {
        ("crop", "L")
    }
    masks = [load_labelled(row.model_copy(update={"vcdr": None})).vcdr for row in rows]
    assert masks == pytest.approx([0.3, 0.45, 0.55], abs=0.01)
    everything = b"".join(path.name.encode() + path.read_bytes() for path in (tmp_path / "a").iterdir())
    assert not any(word.encode() in everything for word in (PATIENT_ID, "Testperson", studies[0].study_uid, "Reader1"))

    erased = path_of(site, studies[0])
    command("erase", "--config", site.config, "--patient", PATIENT_ID, "--yes")
    assert len(site.table(tables.reviews)) == 1 and reader.get(erased).status_code == 404
    assert command(*export, tmp_path / "b")[1].endswith(": 1.\n")
