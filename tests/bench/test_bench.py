import os

import pytest

from screening.bench import baseline
from screening.bench.describe import describe
from screening.bench.measure import measure
from screening.bench.timing import on_cores, time_command
from screening.bench.workload import instances_of, write_files
from screening.errors import ScreeningError
from screening.runtime.timing import STAGES
from screening.settings.analysis import ModelSettings
from screening.training.recipe import recipe_path
from tests.support.site import picture


def test_the_bench_accounts_for_the_workers_and_keeps_away_from_the_site(monkeypatch):
    monkeypatch.setenv("SCREENING_DATABASE__URL", "not for the bench")
    monkeypatch.setattr(baseline, "recipe_path", lambda name: recipe_path(f"{name}-reduced"))
    figures = measure(None, 3, ModelSettings(), cores=1, baseline=True)
    job = figures.run[1]
    assert list(job.stages_ms) == list(STAGES) and job.stages_ms["analyse"] > 0
    assert 3 * sum(job.stages_ms.values()) < 1000 * job.usage.cpu_s
    # Only a worker loads torch, and on an idle night none does.
    assert figures.help.peak_mb < job.idle_night.peak_mb < job.usage.peak_mb - 100
    text = "\n".join(describe(figures))
    assert f"{figures.baseline_ms:.1f}" in text and all(stage in text for stage in STAGES)


def test_photographs_are_repeated_to_distinct_nameless_instances(tmp_path):
    images = tmp_path / "images"
    images.mkdir()
    for name, data in {"Smith.jpg": picture("healthy"), "Jones.jpg": picture("cupped"), "cut.jpg": b"\xff\xd8"}.items():
        (images / name).write_bytes(data)
    files = write_files(images, 5, tmp_path / "files")
    assert [file.read_bytes() for file in files] == [picture("cupped"), picture("healthy")] * 2 + [picture("cupped")]
    assert all(file.stem.isdigit() for file in files)
    instances = list(instances_of(files))
    assert len({each.SOPInstanceUID for each in instances}) == 5
    assert len({each.StudyInstanceUID for each in instances}) == 3


def test_a_folder_without_photographs_is_a_usage_error(tmp_path, command):
    (tmp_path / "a.jpg").write_text("No picture.")
    code, _, log = command("bench", "--images", tmp_path)
    assert code == 2 and "holds no colour photograph" in log


def test_a_command_that_fails_gets_no_time(tmp_path):
    with pytest.raises(ScreeningError, match=r"There is no screening\.toml"):
        time_command(tmp_path, ["run"], 120)


def test_cores_are_given_back():
    before = os.sched_getaffinity(0)
    with on_cores(1):
        assert len(os.sched_getaffinity(0)) == 1
    assert os.sched_getaffinity(0) == before
