"""With the released model."""

import csv
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import hl7
from PIL import Image

from screening.demo.cases import sample_photograph
from tests.support.site import on_sqlite, pdf_text


def test_the_demo_as_a_user_starts_it_and_again_with_their_own_images(tmp_path, command):
    elsewhere = tmp_path / "real-site"
    environment = {**os.environ, "SCREENING_DATA_DIR": str(elsewhere)}
    program = Path(sys.executable).with_name("screening")
    out = subprocess.check_output([program, "demo"], cwd=tmp_path, env=environment, text=True, timeout=600)
    demo = tmp_path / "demo"
    assert out.splitlines()[-1] == f"The PDFs are in {demo / 'reports'}"
    assert "Result objects sent: 6." in out and not elsewhere.exists()
    assert ["DEMO-" in pdf_text(path) for path in demo.glob("reports/*/*.pdf")] == [True] * 6
    assert "vCDR over time" in "".join(map(pdf_text, demo.glob("reports/*/*.pdf")))
    assert "DEMO-4" in pdf_text(demo / "reports" / "morning-list.pdf")
    assert "refer, likely" in out and "refer, borderline" in out
    assert "Programme audit" in pdf_text(demo / "reports" / "audit.pdf")
    message = hl7.parse((demo / "reports" / "message.hl7").read_bytes().decode())
    assert (message["MSH.F9.R1.C1"], message["PID.F3.R1.C1"]) == ("ORU", "DEMO-2")
    diagnosed = json.loads(command("audit", "--json", "--config", demo / "screening.toml")[1])["diagnosed"]
    assert (diagnosed["glaucoma_referred"], diagnosed["healthy_referred"]) == (1, 1)
    rows = list(csv.DictReader(io.StringIO(command("export", "--config", demo / "screening.toml")[1])))
    assert ("DEMO-3", "L", "ungradable") in {(row["patient_id"], row["eye"], row["outcome"]) for row in rows}
    assert [bool(row["vcdr"]) for row in rows if row["patient_id"] == "DEMO-1"] == [True, True]

    (tmp_path / "own").mkdir()
    Image.fromarray(sample_photograph()).save(tmp_path / "own" / "a.jpg")
    (tmp_path / "own" / "b.jpg").write_text("no picture")
    code, out, log = command("demo", "--out", demo, "--images", tmp_path / "own")
    assert code == 0 and "b.jpg is left out" in log and len(list(demo.glob("reports/*/*.pdf"))) == 1


def test_the_demo_never_clears_a_folder_that_is_not_its_own(tmp_path, command):
    (tmp_path / "reports").mkdir()
    code, _, error = command("demo", "--out", tmp_path)
    assert code == 2 and "--out" in error and (tmp_path / "reports").exists()


@on_sqlite
def test_a_night_with_nothing_new_never_loads_torch(site):
    site.add()
    site.run()
    program = Path(sys.executable).with_name("screening")
    environment = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    ended = subprocess.run([program, "run"], cwd=site.folder, env=environment, capture_output=True, text=True)
    imported = [line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()]
    assert ended.returncode == 0 and "Nothing new" in ended.stdout
    # Once, as no worker is started.
    assert imported.count("screening.nightly.batch") == 1 and "torch" not in imported


def test_doctor_tries_the_model_and_fails_without_an_archive(tmp_path, command):
    config = tmp_path / "screening.toml"
    config.write_text('[pacs]\nprotocol = "folder"\nfolder = "unmounted"')
    code, out, _ = command("doctor", "--config", config)
    assert code == 1 and "analysed a sample photograph" in out
    assert [line.split()[1] for line in out.splitlines() if line.startswith("FAIL")] == ["archive"]
