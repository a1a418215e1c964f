import csv
import io
import json
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import update

from screening.admin import doctor
from screening.report.cells import cell
from screening.settings.site import load_settings
from screening.store import tables
from tests.support.scripted_pacs import answer
from tests.support.site import PATIENT_ID, days_ago, on_postgresql, on_sqlite


def test_status_fails_until_there_is_a_good_run_and_again_when_that_is_old(site, command):
    status = ("status", "--config", site.config)
    code, _, error = command(*status)
    assert code == 1 and "no run yet" in error and not site.settings.data_dir.exists()

    site.add(left="cupped")
    site.run(since=days_ago(30), until=days_ago(20))
    assert command(*status)[0] == 1
    assert command("run", "--config", site.config)[0] == 0
    code, out, _ = command(*status)
    assert code == 0 and out.startswith("OK.") and "1 refer" in out

    site.execute(update(tables.runs).values(finished_at=tables.now() - timedelta(hours=37)))
    code, out, _ = command(*status, "--json")
    assert (code, json.loads(out)["stale"], json.loads(out)["last_week"]["refer"]) == (1, True, 1)


def test_export_filters_and_keeps_formulas_as_text(site, command, tmp_path):
    old, referred = site.add(day=days_ago(5)), site.add(left="cupped", patient_id="=1+1")
    site.run()

    def exported(*options):
        code, out, _ = command("export", "--config", site.config, *options)
        assert code == 0
        return list(csv.DictReader(io.StringIO(out)))

    assert len(exported()) == 4
    for options in (["--until", "yesterday"], ["--patient", PATIENT_ID], ["--study", old.study_uid]):
        assert [row["study_uid"] for row in exported(*options)] == [old.study_uid] * 2
    for options in (["--since", "yesterday"], ["--outcome", "refer"]):
        assert {(row["study_uid"], row["patient_id"]) for row in exported(*options)} == {(referred.study_uid, "'=1+1")}
    row = next(row for row in exported() if row["outcome"] == "refer")
    assert (row["eye"], row["frame"], row["study_date"]) == ("L", "1", str(referred.study_date))
    assert float(row["vcdr"]) == pytest.approx(0.8, abs=0.01)

    command("export", "--config", site.config, "--outcome", "refer", "--pdf", tmp_path / "copies")
    (copy,) = (tmp_path / "copies").rglob("*.pdf")
    assert copy.read_bytes() == site.files[-1].read_bytes()


@given(st.text("=+-@ \t\r\na1"))
def test_no_cell_starts_like_a_formula(text):
    assert not cell(text).lstrip().startswith(tuple("=+-@"))
    assert cell(text).endswith(text) and cell(-1.5) == -1.5


@on_sqlite
@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--since", "today", "--until", "yesterday"], "is after --until"),
        (["--since", "01/02/2026"], "could be"),
        (["--redo"], "needs a choice"),
        (["--redo", "--retry"], "only one of"),
        (["--study", "1.2"], "need --redo"),
        (["--dry-run", "--retry"], "only what is new"),
        (["--retry", "--issuer", "A"], "needs --patient"),
        (["--refresh", "--patient", "A"], "nothing is on record"),
    ],
)
def test_wrong_options_of_run(site, command, options, words):
    code, out, error = command("run", "--config", site.config, *options)
    assert (code, out) == (2, "") and words in error


@on_sqlite
def test_a_dry_run_prints_each_study(site, command):
    dated, undated = site.add(), site.add(left=None, day=None)
    code, out, _ = command("run", "--config", site.config, "--dry-run")
    assert code == 0 and f"{dated.study_date} {dated.study_uid} 2" in out and f"undated    {undated.study_uid} 1" in out


@on_sqlite
def test_a_wrong_report_file_ends_the_run_as_wrong_settings_and_loses_nothing(site, command):
    site.add()
    site.configure(report={"logo": "missing.png"})
    assert command("run", "--config", site.config)[0] == 2
    assert [(run.state, run.good) for run in site.table(tables.runs)] == [("failed", False)]
    site.config.write_text(site.config.read_text().replace('report.logo = "missing.png"', ""))
    assert (command("run", "--config", site.config)[0], site.filed_outcomes) == (0, ["no_referral"])


def test_init_writes_a_valid_file_once(command, tmp_path):
    config = tmp_path / "new" / "screening.toml"
    assert command("init", "--config", config, "--called-ae", "SEVENTEEN_LETTERS")[0] == 2
    assert command("init", "--config", config, "--port", "104", "--data-dir", 'a "b"')[0] == 0
    settings = load_settings(config)
    assert (settings.pacs.port, settings.data_dir, settings.send.kinds) == (104, config.parent / 'a "b"', ())
    code, _, error = command("init", "--config", config)
    assert code == 2 and "Edit it" in error and load_settings(config) == settings


def failures(site, monkeypatch):
    monkeypatch.setattr(doctor, "_model", lambda settings: "Not the subject here.")
    return {check.name: check.text for check in doctor.examine(site.settings) if not check.passed}


def test_doctor_passes_a_sound_site_and_leaves_nothing_behind(site, monkeypatch):
    site.add()
    assert failures(site, monkeypatch) == {}
    assert list(site.folder.iterdir()) == [site.config] and len(site.pacs.retrieves) == 1


@on_sqlite
def test_doctor_names_every_fault_at_once(site, monkeypatch):
    site.add()
    site.pacs.on_retrieve = answer(0x0124)
    site.configure(
        reports_dir="screening.toml/reports", report={"logo": "none.png"}, monitoring={"metrics_file": "none/a.prom"}
    )
    found = failures(site, monkeypatch)
    assert set(found) == {"reports_dir", "metrics", "report", "archive"}
    assert "administrator" in found["archive"] and "change reports_dir" in found["reports_dir"]


@on_postgresql
def test_doctor_notices_a_role_that_cannot_create_tables(site, postgres, monkeypatch):
    postgres.execute("CREATE ROLE guest LOGIN")
    site.configure(database={"url": postgres.url("guest")})
    assert "may not create tables" in failures(site, monkeypatch)["database"]
