"""What some tests need from outside. Where it is absent they skip; in CI a skip fails."""

import os
import shutil
from pathlib import Path

import pytest


def program(name):
    """A system program. pynetdicom installs namesakes of DCMTK's tools, so the environment's own bin comes last."""
    path = shutil.which(name, path=os.pathsep.join(["/usr/bin", "/usr/sbin", os.environ["PATH"]]))
    if path is None:
        pytest.skip(f"{name} is not installed")
    return path


def data_folder():
    if not os.environ.get("SCREENING_DATA"):
        pytest.skip("SCREENING_DATA does not name the folder of public photographs")
    return Path(os.environ["SCREENING_DATA"])
