"""The pipeline as a MONAI user takes it."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from monai.transforms import Compose, MapTransform
from PIL import Image

from screening.analysis import transforms
from screening.analysis.pipeline import build_pipeline, run_pipeline, uncalibrated_pipeline
from screening.analysis.runner import LocalRunner
from screening.errors import ScreeningError
from screening.imaging.photograph import Photograph
from screening.networks.scorer import Scorer
from screening.networks.shapes import ScoreShape
from screening.results import View


def test_the_documented_example_runs(retina, analyze, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/pipeline.md").read_text()
    (example,) = (code for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "monai" in code)
    monkeypatch.chdir(tmp_path)
    Image.fromarray(retina).save("a.png")
    Image.fromarray(retina * 0).save("b.png")
    names = {}
    exec(example, names)
    assert [sample["result"].outcome for sample in names["samples"]] == ["no_referral", "ungradable"]
    assert names["samples"][0]["measures"].vcdr == pytest.approx(analyze(retina).measures.vcdr, abs=0.002)
    assert names["crop"].shape == (224, 224, 3)


def test_the_pipeline_is_a_compose_that_leaves_its_input_alone(analyzer, retina):
    assert type(analyzer.pipeline) is Compose
    assert all(isinstance(stage, MapTransform) for stage in analyzer.pipeline.transforms)
    sample = {"image": Photograph.from_array(retina)}
    assert analyzer.pipeline(sample)["result"] == analyzer.analyze([sample["image"]])[0]
    assert list(sample) == ["image"]
    with pytest.raises(KeyError, match="needs 'disc'"):
        transforms.CropDiscd(128)(sample)


def test_a_score_network_gives_the_appearance(analyzer, retina):
    scorer = Scorer(ScoreShape(blocks=1, width=8, heads=1)).eval()
    scorer.head.bias.data.fill_(3)
    pipeline = uncalibrated_pipeline(replace(analyzer.networks, score=scorer))
    (seen,) = run_pipeline(pipeline, [Photograph.from_array(retina)], View.PHOTOGRAPH)
    assert seen.appearance == 3


def test_a_camera_has_its_own_thresholds(analyzer, retina):
    by_camera = {None: analyzer.thresholds, "strict": replace(analyzer.thresholds, score=0)}
    pipeline = build_pipeline(analyzer.runner, analyzer.calibration, by_camera.get)
    photographs = [replace(Photograph.from_array(retina), camera=camera) for camera in by_camera]
    results = [seen.result for seen in run_pipeline(pipeline, photographs, View.PHOTOGRAPH)]
    assert [(result.outcome, result.thresholds) for result in results] == list(
        zip(["no_referral", "refer"], by_camera.values(), strict=True)
    )


def test_running_out_of_memory_shrinks_the_batch(analyzer):
    def step(_, batch):
        if len(batch) > 2:
            raise torch.OutOfMemoryError
        return list(batch)

    assert LocalRunner(analyzer.networks)(step, range(7)) == list(range(7))


def test_an_error_in_a_stage_keeps_its_type(analyzer, retina, monkeypatch):
    def no_memory(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(transforms, "segment", no_memory)
    with pytest.raises(ScreeningError, match="no memory"):
        analyzer.analyze([Photograph.from_array(retina)])
