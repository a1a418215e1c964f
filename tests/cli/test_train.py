import json
import re
import subprocess
import sys
from pathlib import Path

import huggingface_hub
import pytest
from PIL import Image
from safetensors.torch import load_file

from screening.assets import asset_folder
from screening.errors import ScreeningError, UsageError
from screening.networks import device
from screening.networks.metadata import read_metadata
from screening.training import fit, tuning
from screening.training.check import checked_rows
from tests.support.cups import with_cup
from tests.support.models import format_1_model, small_scorer_model
from tests.support.needs import data_folder
from tests.support.servers import free_ports


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinic")
    lines = ["image,mask,glaucoma,split"]
    for number, (height, split) in enumerate([(0.4, "train"), (0.8, "train"), (0.45, "val"), (0.75, "val")]):
        for name, picture in zip((f"{number}.jpg", f"{number}.png"), with_cup(0.6, height), strict=True):
            Image.fromarray(picture[::2, ::2]).save(folder / name)
        lines.append(f"{number}.jpg,{number}.png,{int(height > 0.6)},{split}")
    (folder / "data.csv").write_text("\n".join(lines))
    # Training would fail on this row if it so much as opened it.
    (folder / "test.jpg").write_bytes(b"no picture")
    (folder / "with_test.csv").write_text("\n".join([*lines, "test.jpg,,1,test"]))
    return folder / "data.csv"


def diagnoses_only(manifest):
    path = manifest.with_name("diagnoses.csv")
    path.write_text(manifest.read_text().replace("image,mask,", "image,unused,"))
    return path


def changed_networks(old, new):
    before, after = (read_metadata(Path(folder)).weights for folder in (old, new))
    return {part for part in after if before[part] != after[part]}


def short_recipe(name, steps, small_scorer=False):
    """A shipped recipe with a few small steps, and without its download."""
    text = (asset_folder("train") / f"{name}.toml").read_text()
    if small_scorer:
        text = text.replace("blocks = 8", "blocks = 1, width = 8, heads = 1")
    text = re.sub(r"^encoder = .*\n", "", text, flags=re.MULTILINE)
    text = re.sub(r"\{ steps = \d+,", f"{{ steps = {steps}, batch = 2,", text)
    Path("short.toml").write_text(re.sub(r"^steps = \d+", f"steps = {steps}\nbatch = 2", text, flags=re.MULTILINE))
    return "short.toml"


def test_the_released_recipe_trains_a_model_that_analyze_takes(screening, manifest):
    data = manifest.with_name("with_test.csv")
    assert screening("train", short_recipe("released", 2, True), "--data", data, "--out", "new").exit_code == 0
    assert "score" in read_metadata(Path("new")).weights
    line = json.loads(screening("analyze", manifest.with_name("0.jpg"), "--model", "new", "--json").stdout)
    assert line["model"] == read_metadata(Path("new")).hash != read_metadata().hash
    assert line["outcome"] == "ungradable"


def test_diagnoses_alone_tune_the_score_alone_and_it_says_so_first(screening, manifest, tmp_path):
    start, data = small_scorer_model(tmp_path / "start"), diagnoses_only(manifest)
    result = screening("train", short_recipe("site", 2, True), "--data", data, "--model", start, "--out", "new")
    assert result.output.index("tunes the glaucoma score alone") < result.output.index("Stage 1:score")
    assert "Verdict: " in result.stdout
    assert changed_networks(start, "new") == {"score"}


@pytest.mark.parametrize(("needed", "also"), [(1, {"score"}), (2, set())])
def test_masks_tune_the_score_too_only_with_enough_diagnoses(screening, manifest, tmp_path, monkeypatch, needed, also):
    monkeypatch.setattr(tuning, "MIN_PATIENTS", needed)
    start = small_scorer_model(tmp_path / "start")
    screening("train", short_recipe("site", 1, True), "--data", manifest, "--model", start, "--out", "new")
    assert changed_networks(start, "new") == {"polar", "level_set", *also}


def test_a_format_1_model_is_tuned_without_a_score_network(screening, manifest, tmp_path):
    start, data = format_1_model(tmp_path / "start"), diagnoses_only(manifest)
    screening("train", short_recipe("site", 1), "--data", data, "--model", start, "--out", "new")
    assert changed_networks(start, "new") == {"level_set"}


def test_one_diagnosis_without_masks_is_refused_before_any_training(screening, manifest):
    Path("healthy.csv").write_text(f"image,glaucoma\n{manifest.parent}/0.jpg,0\n{manifest.parent}/2.jpg,0")
    with pytest.raises(UsageError, match="nothing to learn from"):
        screening("train", "site", "--data", "healthy.csv", "--out", "new")
    assert not Path("new").exists()


def test_the_encoders_download_sends_no_telemetry(screening, manifest, monkeypatch):
    agents = []

    def refuse(*_):
        agents.append(huggingface_hub.utils.build_hf_headers(token=False)["user-agent"])
        raise OSError

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_TELEMETRY", False)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    with pytest.raises(ScreeningError, match="cannot be loaded"):
        screening("train", "released", "--data", manifest, "--out", "new")
    assert ["torch" in agent for agent in agents] == [False]


def test_a_killed_training_resumes_to_the_same_weights(screening, manifest, monkeypatch):
    command = ("train", short_recipe("site", 8), "--data", manifest, "--out")
    monkeypatch.setattr(fit, "CHECKPOINT_STEPS", 4)
    screening(*command, "whole")

    def die_at_the_second_report(_, step, *__):
        if step == 8:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(fit.log, "info", die_at_the_second_report)
        assert screening(*command, "resumed").exit_code != 0
    assert len(list(Path("resumed/stages").glob("*.checkpoint"))) == 1
    screening(*command, "resumed")
    assert read_metadata(Path("resumed")).hash == read_metadata(Path("whole")).hash

    new, old = (load_file(folder / "level_set.safetensors") for folder in (Path("whole"), asset_folder("models")))
    changed = {name.split(".")[0] for name in new if not new[name].float().allclose(old[name].float(), atol=1e-5)}
    assert "pyramid" in changed
    assert "trunk" not in changed


def test_minutes_cut_the_training_short_and_that_is_no_failure(screening, manifest):
    result = screening("train", "site", "--data", manifest, "--out", "new", "--minutes", 0.02)
    assert result.exit_code == 0
    assert "Verdict: " in result.stdout
    curves = [json.loads(path.read_text()) for path in Path("new/stages").glob("*.json")]
    assert [curve[-1]["step"] < 100 for curve in curves] == [True, True]
    assert read_metadata(Path("new")).name == "site"


def test_the_folder_describes_the_model_and_names_nobody(screening, manifest):
    rows = [line + f",Testperson-{n}" for n, line in enumerate(manifest.read_text().splitlines()[1:])]
    named = manifest.with_name("Testperson.csv")
    named.write_text("\n".join(["image,mask,glaucoma,split,patient", *rows]))
    command = ("train", short_recipe("site", 2), "--data", named, "--out", "new")
    assert "cup Dice" in screening(*command).stdout
    files = [path for path in Path("new").rglob("*") if path.is_file()]
    assert {"model.json", "recipe.toml", "curves.png", "model-card.md", "comparison.json"} < {f.name for f in files}
    assert not any(word.encode() in f.read_bytes() for f in files for word in ("Testperson", str(manifest.parent)))

    # The folder may be the active model by now.
    before = read_metadata(Path("new")).hash
    short_recipe("site", 3)
    with pytest.raises(UsageError, match="finished model"):
        screening(*command)
    assert read_metadata(Path("new")).hash == before


def test_a_ruined_model_is_called_worse(screening, manifest):
    for number in range(6):
        for name, picture in zip((f"v{number}.jpg", f"v{number}.png"), with_cup(0.6, 0.6 + number / 50), strict=True):
            Image.fromarray(picture[::2, ::2]).save(name)
    Image.fromarray(with_cup(0.15, 0.15)[1][::2, ::2]).save("wrong.png")
    lines = [f"{manifest.parent}/1.jpg,wrong.png,train", *(f"v{n}.jpg,v{n}.png,val" for n in range(6))]
    Path("wrong.csv").write_text("\n".join(["image,mask,split", *lines]))
    result = screening("train", short_recipe("site", 40), "--data", "wrong.csv", "--out", "new")
    assert (result.exit_code, "Verdict: worse" in result.stdout) == (0, True)
    assert "Verdict: worse" in Path("new/model-card.md").read_text()


def test_two_processes_train_one_model_through_torchrun(screening, manifest):
    tools = Path(sys.executable).parent
    launch = [tools / "torchrun", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={free_ports(1)[0]}"]
    command = ["train", short_recipe("site", 2), "--data", manifest, "--device", "cpu", "--out"]
    run = [*launch, "--no-python", tools / "screening", *command, "two"]
    assert subprocess.run(run, capture_output=True, text=True, timeout=300, check=True).stdout.count("Verdict") == 1
    screening(*command, "one")
    assert read_metadata(Path("two")).weights["polar"] != read_metadata(Path("one")).weights["polar"]


def test_training_runs_in_bfloat16(screening, manifest, monkeypatch):
    monkeypatch.setattr(device, "has_bfloat16", lambda _: True)
    assert screening("train", short_recipe("site", 1), "--data", manifest, "--out", "new").exit_code == 0
    assert read_metadata(Path("new")).weights["polar"] != read_metadata().weights["polar"]


def test_all_problems_are_listed_by_line_before_any_training(screening, manifest):
    mask = Image.open(manifest.with_name("0.png"))
    mask.point(lambda value: 255 - value).save("inverted.png")
    mask.resize((50, 50)).save("small.png")
    mask.point(lambda value: {0: 128, 128: 0}.get(value, value)).save("swapped.png")
    mask.point(lambda value: 255 * (value == 255)).save("disc.png")
    mask.point(lambda value: {0: 2, 128: 1}.get(value, 0)).save("classes.png")
    mask.save("good.png")
    problems = {
        "inverted.png,a,train": "looks inverted",
        "small.png,b,train": "is 50 by 50",
        "swapped.png,c,train": "swapped",
        "disc.png,d,train": "no rim",
        "classes.png,e,train": "other values",
        "absent.png,f,train": "does not exist",
        "good.png,a,val": "more than one split",
    }
    lines = [f"{manifest.parent}/0.jpg,{cells}" for cells in problems]
    Path("bad.csv").write_text("\n".join(["image,mask,patient,split", *lines]))
    with pytest.raises(UsageError) as error:
        screening("train", "site", "--data", "bad.csv", "--out", "new")
    for line, words in enumerate(problems.values(), 2):
        assert re.search(f"line {line}: .*{words}", str(error.value))
    assert not Path("new").exists()


def test_a_duplicate_is_a_warning_and_never_trained_on_if_held_out(manifest, tmp_path, caplog):
    (tmp_path / "copy.jpg").write_bytes(manifest.with_name("0.jpg").read_bytes())
    lines = ["copy.jpg,train", f"{manifest.parent}/0.jpg,val", *[f"{manifest.parent}/1.jpg,train"] * 2]
    (tmp_path / "twice.csv").write_text("\n".join(["image,split", *lines]))
    assert [row.line for row in checked_rows([tmp_path / "twice.csv"])] == [3, 4, 5]
    assert caplog.text.count("is the same picture") == 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("RandCamerad", "eval", "no dictionary transform"), ("dice =", "dise =", "dise"), ("blur =", "blurr =", "blurr")],
)
def test_a_wrong_recipe_is_refused(screening, manifest, old, new, message):
    Path("wrong.toml").write_text((asset_folder("train") / "site.toml").read_text().replace(old, new))
    with pytest.raises(UsageError, match=message):
        screening("train", "wrong.toml", "--data", manifest, "--out", "new")


def test_evaluate_keeps_splits_apart_and_writes_its_plots(screening, manifest):
    train, val = json.loads(screening("evaluate", "--data", manifest, "--json", "--stability").stdout)["sets"]
    assert (train["split"], val["split"], val["pictures"]) == ("train", "val", 2)
    assert val["figures"]["cup_dice"]["value"] > 0.8
    assert val["figures"]["vcdr_change_mirrored"]["value"] < 0.02
    written = {path.name.removeprefix("2-data-val-") for path in Path("evaluation").glob("2-*")}
    assert written == {"cases.csv", "worst.png", "roc.png", "bland-altman.png"}


def test_the_released_model_keeps_its_validation_scores(screening):
    result = screening("evaluate", "--data", data_folder() / "refuge/val.csv", "--split", "val", "--json")
    figures = {name: figure["value"] for name, figure in json.loads(result.stdout)["sets"][0]["figures"].items()}
    assert figures["disc_dice"] > 0.955
    assert figures["cup_dice"] > 0.9
    assert figures["vcdr_error"] < 0.038
    assert figures["auc"] > 0.95
    assert figures["ungradable"] <= 0.01


@pytest.mark.parametrize(
    ("recipe", "out", "message"),
    [("released", "new", "Give --data"), ("site", "done", "finished model"), ("site", "new", "no run yet")],
)
def test_without_data_a_hopeless_training_is_refused(screening, recipe, out, message):
    screening("init")
    Path("done").mkdir()
    Path("done/model-card.md").touch()
    with pytest.raises(ScreeningError, match=message):
        screening("train", recipe, "--out", out)
