import os
import re
import subprocess
import sys
import tomllib
from itertools import chain
from pathlib import Path

from packaging.requirements import Requirement

from screening.settings.site import load_settings
from tests.support.needs import program

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
SCREENING = str(Path(sys.executable).with_name("screening"))


def test_systemd_accepts_the_units(tmp_path):
    units = [*DEPLOY.glob("*.service"), *DEPLOY.glob("*.timer")]
    for unit in units:
        (tmp_path / unit.name).write_text(unit.read_text().replace("/opt/screening/bin/screening", SCREENING))
    verify = [program("systemd-analyze"), "verify", *(tmp_path / unit.name for unit in units)]
    ended = subprocess.run(verify, capture_output=True, text=True, timeout=120)
    # A misspelt directive is only a warning.
    assert ended.returncode == 0 and "screening" not in ended.stderr, ended.stderr


def test_the_annotated_settings_are_valid_with_every_example_switched_on(tmp_path):
    assert load_settings(DEPLOY / "screening.toml").send.kinds == ()
    config = tmp_path / "screening.toml"
    config.write_text(re.sub(r"^# (\w+ = )", r"\1", (DEPLOY / "screening.toml").read_text(), flags=re.MULTILINE))
    assert load_settings(config).retention.days == 3650


def test_the_failure_hook_mails_the_status(tmp_path):
    (tmp_path / "mail").write_text(f'#!/bin/sh\n(echo "$@"; cat) > {tmp_path}/letter')
    (tmp_path / "mail").chmod(0o755)
    (tmp_path / "site.toml").write_text('[pacs]\nhost = "127.0.0.1"\ncalled_ae = "PACS"')
    variables = {"SCREENING_PROGRAM": SCREENING, "SCREENING_CONFIG": str(tmp_path / "site.toml")}
    environment = {**os.environ, **variables, "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["sh", DEPLOY / "on-failure.sh"], env=environment, check=True, timeout=120)
    letter = (tmp_path / "letter").read_text()
    assert "needs attention" in letter and "no run yet" in letter


def test_the_lock_file_pins_every_dependency_within_its_range():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [needs for extra, needs in project["optional-dependencies"].items() if extra != "dev"]
    lines = (DEPLOY / "requirements.lock").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    for needed in map(Requirement, chain(project["dependencies"], *extras)):
        assert needed.name == "screening" or pins[needed.name] in needed.specifier
    assert "requirements.lock" in (DEPLOY / "Containerfile").read_text()
