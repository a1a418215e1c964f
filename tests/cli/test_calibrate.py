import json
from pathlib import Path

import pytest

from screening.errors import UsageError
from screening.networks.metadata import read_metadata
from tests.support.needs import data_folder


def test_calibrate_writes_a_model_with_the_wanted_sensitivity(screening):
    data = data_folder() / "hygd/val.csv"
    assert "New threshold" in screening("calibrate", "--data", data, "--sensitivity", 0.8, "--out", "new").stdout
    assert read_metadata(Path("new")).weights == read_metadata().weights
    lines = [line.split(",") for line in data.read_text().splitlines()]
    ill = [data.parent / cells[lines[0].index("image")] for cells in lines if cells[lines[0].index("glaucoma")] == "1"]
    results = [json.loads(line) for line in screening("analyze", *ill, "--model", "new", "--json").stdout.splitlines()]
    by_score = ["score" in result["reason_codes"] for result in results if result["vcdr"] is not None]
    assert sum(by_score) / len(by_score) == pytest.approx(0.81, abs=0.025)
    with pytest.raises(UsageError, match="not empty"):
        screening("calibrate", "--data", data, "--out", "new")


def test_test_rows_are_no_cases(screening):
    with pytest.raises(UsageError, match=r"too few cases.*there are 0"):
        screening("calibrate", "--data", data_folder() / "drishti/test.csv")
    assert not Path("calibrated").exists()
