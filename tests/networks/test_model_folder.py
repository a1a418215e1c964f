import json
import shutil

import pytest
import torch

from screening.assets import asset_folder
from screening.errors import UsageError
from screening.networks.device import choose_device
from screening.networks.metadata import read_metadata, weight_files
from tests.support.models import format_1_model


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(asset_folder("models"), tmp_path / "model")


def edit(folder, change):
    content = json.loads((folder / "model.json").read_text())
    change(content)
    (folder / "model.json").write_text(json.dumps(content))


def test_the_released_weights_fit_their_budget():
    assert sum(path.stat().st_size for path in weight_files(None).values()) <= 54_000_000


def test_the_hash_follows_the_threshold_and_not_the_layout(folder):
    edit(folder, lambda content: None)
    assert read_metadata(folder).hash == read_metadata().hash
    edit(folder, lambda content: content["calibration"]["score"].update(threshold=0.077))
    assert read_metadata(folder).hash != read_metadata().hash


def test_a_format_1_folder_keeps_its_hash_and_its_one_threshold(tmp_path):
    old = read_metadata(format_1_model(tmp_path / "old"))
    assert old.hash.startswith("b7e726277b7b")
    assert (old.shapes.score, old.calibration.score.threshold, old.calibration.score.likely) == (None, 0.25, None)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "polar.safetensors").write_bytes(b"other"), "polar.safetensors is damaged"),
        (lambda folder: (folder / "detector.safetensors").unlink(), "no complete model folder"),
        (lambda folder: (folder / "model.json").write_text("{"), "not JSON"),
        (lambda folder: edit(folder, lambda content: content.update(format=3)), "has format 3"),
        (lambda folder: edit(folder, lambda content: content.pop("calibration")), "wrong at calibration"),
        (lambda folder: edit(folder, lambda content: content["weights"].pop("polar")), "name the same networks"),
        (lambda folder: edit(folder, lambda content: content["calibration"]["score"].update(likely=0.01)), "below"),
    ],
)
def test_a_damaged_folder_is_refused(folder, damage, message):
    damage(folder)
    with pytest.raises(UsageError, match=message):
        read_metadata(folder)


@pytest.mark.parametrize("name", ["gpu", "cuda:99"])
def test_a_device_that_is_not_there_is_refused(name):
    with pytest.raises(UsageError, match=name):
        choose_device(name)


def test_auto_takes_cuda_exactly_where_there_is_one():
    assert (choose_device("auto").type == "cuda") == torch.cuda.is_available()
