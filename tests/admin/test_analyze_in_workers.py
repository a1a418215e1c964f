"""Many files go to worker processes, which must change no answer."""

from pathlib import Path

import pytest
import skimage.data
from PIL import Image

from screening.admin import analyze
from screening.admin.analyze import AnalyzeOptions, analyze_to_files
from screening.analysis.files import find_images
from screening.errors import UsageError
from screening.runtime.workers import WorkerPool
from screening.settings.analysis import ModelSettings
from tests.runtime.tasks import as_with_a_gpu
from tests.support.site import picture, with_colours


def with_workers(monkeypatch, prepare=None):
    """Two of them, however few the files. `prepare` is called in a worker, with each task."""

    class Pool(WorkerPool):
        def submit(self, fn, /, *args):
            return super().submit(prepare, fn, *args) if prepare else super().submit(fn, *args)

    monkeypatch.setattr(analyze, "WorkerPool", Pool)
    monkeypatch.setattr(analyze, "FILES_FOR_A_WORKER", 1)
    monkeypatch.setattr(analyze, "cpu_count", lambda: 2)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


def test_workers_that_feed_one_device_process_give_the_same_lines_and_files(folder, tmp_path, monkeypatch):
    pixels = skimage.data.retina()[::2, ::2]
    for name, each in {
        "a.jpg": pixels,
        "a.png": pixels[:, ::-1],
        "c.jpg": pixels // 2,
        "d.png": pixels[..., 1],
    }.items():
        Image.fromarray(each).save(folder / name)
    (folder / "b.jpg").write_bytes((folder / "a.jpg").read_bytes()[:9000])
    files = find_images([folder])
    options = AnalyzeOptions(ModelSettings(), masks=tmp_path / "masks", pdfs=tmp_path / "pdfs")
    alone = list(analyze_to_files(files, options))
    written = [Path(line[key]) for line in alone for key in ("mask", "pdf") if line[key]]
    assert {path.stat().st_mode & 0o027 for path in [*written, tmp_path / "masks", tmp_path / "pdfs"]} == {0}
    for line in (line for line in alone if line["mask"]):
        Path(line["mask"]).unlink()

    with_workers(monkeypatch, as_with_a_gpu)
    shared = list(analyze_to_files(files, options))
    assert [line["outcome"] for line in shared] == [line["outcome"] for line in alone]
    assert [line["vcdr"] is None for line in shared] == [False, False, True, False, True]
    for ours, theirs in zip(shared, alone, strict=True):
        assert [ours[key] for key in ("source", "mask", "pdf")] == [theirs[key] for key in ("source", "mask", "pdf")]
        assert ours["vcdr"] == pytest.approx(theirs["vcdr"], abs=0.005)
        assert ours["mask"] is None or Image.open(ours["mask"]).size == pixels.shape[1::-1]


def test_a_file_that_kills_its_worker_is_the_only_error(folder, monkeypatch):
    kinds = ["healthy", "crashes", "cupped", "healthy", "blurred"]
    for number, kind in enumerate(kinds):
        (folder / f"{number}.jpg").write_bytes(picture(kind))
    with_workers(monkeypatch, with_colours)
    lines = list(analyze_to_files(find_images([folder]), AnalyzeOptions(ModelSettings())))
    assert [line["outcome"] for line in lines] == ["no_referral", "error", "refer", "no_referral", "ungradable"]
    assert [line["grade"] in ("likely", "borderline") for line in lines] == [kind == "cupped" for kind in kinds]
    assert "The worker died" in lines[1]["reasons"][0]


def test_a_wrong_device_is_blamed_on_no_file(folder, monkeypatch):
    (folder / "a.jpg").write_bytes(picture("healthy"))
    with_workers(monkeypatch)
    with pytest.raises(UsageError, match="no device"):
        list(analyze_to_files(find_images([folder]), AnalyzeOptions(ModelSettings(device="abacus"))))
