from datetime import timedelta

from sqlalchemy import update

from screening.programme.training_folder import FOLDER
from screening.results import Eye
from screening.store import tables
from tests.support.site import PATIENT_ID, days_ago, on_sqlite, photograph, visit


def erase(command, site, *options, typed=""):
    return command("erase", "--config", site.config, *options, typed=typed)


def test_an_erased_patient_leaves_no_trace_and_does_not_come_back(site, command):
    site.configure(send={"pdf": True})
    study, other = site.add(), site.add(patient_id="OTHER-1", patient_name="Other^One")
    site.run()
    code, out, _ = erase(command, site, "--patient", PATIENT_ID, typed="y\n")
    assert code == 0 and "Studies erased: 1." in out

    for _ in range(2):
        assert (set(site.outcomes()), len(site.files)) == ({other.study_uid}, 1)
        stored = repr([site.table(table) for table in tables.metadata.sorted_tables]).encode()
        stored += b"".join(path.read_bytes() for path in site.settings.data_dir.glob("screening.sqlite*"))
        assert not any(word.encode() in stored for word in (PATIENT_ID, "Testperson", study.study_uid))
        # A visit that was uploaded late is the erased patient's too.
        site.add(day=days_ago(3))
        assert site.run().state == "complete"
    assert site.analyzer.seen == 4
    assert "study_erased" in {row.action for row in site.table(tables.audit)}


def test_an_erased_patient_who_comes_again_is_screened(site, command):
    site.add(day=days_ago(5))
    site.run()
    erase(command, site, "--patient", PATIENT_ID, "--yes")
    site.execute(update(tables.erasures).values(erased_on=days_ago(2)))
    again = site.add()
    site.run()
    assert set(site.outcomes()) == {again.study_uid}


@on_sqlite
def test_erase_takes_no_one_by_mistake(site, command):
    north, south = site.add(issuer="NORTH"), site.add(issuer="SOUTH")
    site.pacs.add(photograph(visit("OTHER-1", study_uid=north.study_uid), Eye.LEFT))
    site.run()
    for options, expected, words in (
        (["--yes"], 2, "Name what to erase"),
        (["--yes", "--patient", " "], 2, "is empty"),
        (["--yes", "--patient", "NOBODY"], 1, "not on record"),
        (["--yes", "--patient", PATIENT_ID], 2, "Several issuers"),
        (["--yes", "--patient", "OTHER-1"], 2, "also names someone else"),
        (["--study", south.study_uid], 1, "Aborted"),
    ):
        code, _, error = erase(command, site, *options, typed="n\n")
        assert (code, words in error, len(site.files)) == (expected, True, 2), error
    assert erase(command, site, "--yes", "--patient", PATIENT_ID, "--issuer", "SOUTH")[0] == 0
    assert set(site.outcomes()) == {north.study_uid}


def test_retention_deletes_old_studies_and_their_files_for_good(site):
    site.configure(retention={"days": 365})
    site.add(day=days_ago(400)), site.add(day=None)
    site.run(since=days_ago(400), until=days_ago(399))
    assert len(site.files) == 2
    site.execute(update(tables.studies).values(judged_at=tables.now() - timedelta(days=366)))
    recent = site.add()
    for _ in range(2):
        assert site.run().good
        assert (set(site.outcomes()), len(site.files)) == ({recent.study_uid}, 1)
    assert len(site.table(tables.drawings)) == len(site.table(tables.headers)) == 2


@on_sqlite
def test_erasure_reaches_the_photographs_that_a_killed_training_left(site, command):
    site.add()
    site.run()
    (site.settings.data_dir / FOLDER).mkdir()
    (site.settings.data_dir / FOLDER / "000000-1.png").write_bytes(b"pixels")
    assert erase(command, site, "--patient", PATIENT_ID, "--yes")[0] == 0
    assert not (site.settings.data_dir / FOLDER).exists()
