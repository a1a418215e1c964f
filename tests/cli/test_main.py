import subprocess
import sys
from importlib.metadata import version

import pytest


@pytest.mark.parametrize(("option", "text"), [("--version", version("screening")), ("--help", "fundus photographs")])
def test_asking_about_the_command_loads_no_large_library(option, text):
    command = [sys.executable, "-X", "importtime", "-c", "from screening.cli.main import main; main()", option]
    ended = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in ended.stderr.splitlines()}
    assert text in ended.stdout and "typer" in imported
    assert not imported & {"torch", "monai", "numpy", "sqlalchemy"}
