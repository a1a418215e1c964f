import json

import pytest

from screening.errors import ScreeningError, UsageError
from screening.networks.metadata import read_metadata
from screening.programme.photographs import site_manifests
from screening.programme.training_folder import FOLDER
from screening.store.tables import studies
from screening.training.manifest import read_manifests
from tests.support.programme import CAMERAS, fill, write_sheet
from tests.support.site import on_sqlite

pytestmark = on_sqlite


@pytest.fixture
def run(site, command):
    return lambda *arguments: command(*arguments, "--config", site.config)


def test_calibrating_on_stored_results(site, run):
    ill, out = fill(site.settings, 500), site.folder / "new"
    assert "diagnoses import" in run("calibrate", "--out", out)[2]
    printed = run("calibrate", "--referral-rate", 0.1, "--out", site.folder / "first")[1]
    assert ("10.0% (" in printed, "cost in sensitivity is unknown" in printed) == (True, True)

    run("diagnoses", "import", write_sheet(site.folder / "clinic.csv", ill))
    printed = run("calibrate", "--referral-rate", 0.2, "--by-camera", "--out", out)[1]
    assert f"The cost in sensitivity: of {sum(ill)} patients" in printed
    north, south = (read_metadata(out).calibration.cameras[camera] for camera in CAMERAS)
    assert north.threshold < south.threshold <= south.likely

    site.configure(model={"dir": str(out)})
    audit = json.loads(run("audit", "--json")[1])
    assert "screening reassess" in audit["warnings"][-1]
    (in_use,) = (row for row in audit["thresholds"] if row["in_use"])
    assert in_use["referrals_per_1000"] == 200
    printed = run("calibrate", "--sensitivity", 0.8, "--by-camera", "--out", site.folder / "third")[1]
    assert "North uses the shared thresholds. There are too few cases" in printed
    assert "vcdr = 0.40" in run("calibrate", "--percentile", 97.5)[1]


def test_another_models_scores_are_not_calibrated_on(site, run):
    site.add()
    site.run()
    code, _, error = run("calibrate", "--referral-rate", 0.1, "--out", site.folder / "new")
    assert (code, "analysed none" in error, (site.folder / "new").exists()) == (2, True, False)


def test_photographs_are_fetched_without_identity_and_not_kept(site, run):
    for patient_id, left in (
        ("TEST-1", "healthy"),
        ("TEST-2", "blurred"),
        ("TEST-3", "healthy"),
        ("TEST-4", "healthy"),
    ):
        site.add("cupped", left, patient_id=patient_id)
    site.run()
    with pytest.raises(UsageError, match="diagnoses import"), site_manifests(site.settings):
        pass
    sheet = site.folder / "clinic.csv"
    sheet.write_text("Patient ID,Eye,Diagnosis\nTEST-1,R,POAG\nTEST-1,L,normal\nTEST-2,,normal\nTEST-3,OU,POAG\n")
    run("diagnoses", "import", sheet)
    for dataset in [each for each in site.pacs.datasets if each.PatientID == "TEST-3"]:
        dataset.PatientID = "TEST-5"
        site.pacs.add(dataset)

    folder = site.settings.data_dir / FOLDER
    with pytest.raises(KeyboardInterrupt), site_manifests(site.settings) as manifests:
        rows = read_manifests(manifests)
        assert sorted((row.eye, row.glaucoma) for row in rows) == [("L", False), ("R", False), ("R", True)]
        assert len({(row.patient, row.split) for row in rows}) == 2
        assert not any(b"TEST-" in path.name.encode() + path.read_bytes() for path in folder.iterdir())
        with pytest.raises(ScreeningError, match="Another training"), site_manifests(site.settings):
            pass
        raise KeyboardInterrupt
    assert not folder.exists()


def test_only_the_referred_do_not_place_a_specificity(site, run):
    ill = fill(site.settings, 200)
    referred = [row.id for row in site.table(studies) if row.outcome == "refer"]
    sheet = site.folder / "clinic.csv"
    sheet.write_text("Patient ID,Diagnosis\n" + "".join(f"{number},{ill[number - 1]}\n" for number in referred))
    run("diagnoses", "import", sheet)
    code, _, error = run("calibrate", "--specificity", 0.8, "--out", site.folder / "new")
    assert (code, "would miss glaucoma" in error) == (2, True)
    printed = run("calibrate", "--referral-rate", 0.1, "--out", site.folder / "new")[1]
    assert ("Only referred patients" in printed, "likely is not fitted" in printed) == (True, True)
