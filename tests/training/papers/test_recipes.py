import json
import re
from pathlib import Path

import pytest

from screening.assets import asset_folder
from screening.errors import UsageError
from screening.training.recipe import load_recipe, recipe_path
from screening.training.transforms import build_chain

RFC_NET = """base = "ablations/basic"
[[round]]
polar = { steps = 30, batch = 2, rate = 1e-2 }
"""
LEVEL_SET = """base = "deep-level-set-reduced"
[[round]]
level_set = { steps = 2, batch = 2, rate = 1e-2, losses = { evolved_from_truth = 100, evolved = 0 } }
[[round]]
level_set = { steps = 24, batch = 2, rate = 1e-2 }
"""


def recipe_file(text):
    Path("short.toml").write_text(text)
    return Path("short.toml")


@pytest.mark.parametrize("path", sorted(asset_folder("train").rglob("*.toml")), ids=lambda path: path.stem)
def test_shipped_recipes_load_and_the_ablations_have_equal_budgets(path):
    recipe = load_recipe(path)
    assert recipe.name == path.stem
    if recipe.paper:
        assert build_chain(getattr(recipe, recipe.paper_part).transforms).transforms
    if path.parent.name == "ablations":
        other = load_recipe(recipe_path(f"ablations/{'basic' if recipe.paper == 'rfc-net' else 'evolution'}"))
        assert recipe.rounds == other.rounds


@pytest.mark.parametrize(
    ("text", "given"), [(RFC_NET, "true disc centre"), (LEVEL_SET, "true extreme points")], ids=["rfc-net", "level-set"]
)
def test_a_paper_learns_and_is_scored_but_never_screens(screening, drawn_cups, text, given):
    command = ("train", recipe_file(text), "--data", drawn_cups, "--out", "new")
    assert screening(*command).exit_code == 0
    printed = screening("evaluate", "--model", "new", "--data", drawn_cups, "--split", "val").stdout
    assert given in printed.splitlines()[0]
    (scores,) = json.loads(Path("evaluation/scores.json").read_text())["sets"]
    assert scores["pictures"] == 2
    assert scores["methods"]["network"]["disc_f1"]["mean"] > 0.8
    if "points" in given:
        assert scores["methods"]["upright_ellipse"]["cup_f1"]["mean"] > 0.99
        assert scores["methods"]["tilted_ellipse"]["vcdr_error"]["mean"] < 1e-3

    with pytest.raises(UsageError, match="cannot screen"):
        screening("analyze", drawn_cups.with_name("0.jpg"), "--model", "new")
    recipe_file("seed = 5\n" + text)
    with pytest.raises(UsageError, match="finished model"):
        screening(*command)
    next(Path("new").glob("*.safetensors")).write_bytes(b"other")
    with pytest.raises(UsageError, match="damaged"):
        screening("evaluate", "--model", "new", "--data", drawn_cups)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('base = "short.toml"', "its own base"),
        ('base = "nothing"', "no recipe 'nothing'"),
        ('base = "rfc-net"\npolar.losses.dice = 1', "no loss 'dice'"),
        ('base = "rfc-net"\npolar.transforms = []', "begin with RandMultiSizeCropd"),
        ('base = "rfc-net"\nfine_tune = true', "neither fine-tunes"),
        ('base = "site"\nlevel_set.network.guided = true', "need each other"),
        ('base = "rfc-net"\n[[round]]\ndetector = { steps = 1, rate = 1 }', "only [polar]"),
    ],
)
def test_a_wrong_recipe_names_its_fault(tmp_path, monkeypatch, text, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match=re.escape(cause)):
        load_recipe(recipe_file(text))
