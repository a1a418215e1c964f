from pathlib import Path

from screening.networks.scorer import Scorer
from screening.networks.shapes import ScoreShape
from screening.training.findings import left_out_models
from screening.training.fit import learning_rate
from screening.training.manifest import Row
from screening.training.recipe import Schedule, load_recipe, recipe_path
from screening.training.stages import plan_stages


def test_a_left_out_set_is_judged_by_the_last_model_that_never_saw_it():
    recipe = load_recipe(recipe_path("released"))
    rows = [Row.model_construct(manifest=Path(name, "train.csv")) for name in ("refuge", "drishti", "odir", "keh")]
    models = left_out_models(recipe, plan_stages(recipe, {}, "", Path()), rows)
    last_rounds = {name: max(int(file.name[0]) for file in files.values()) for files, sets in models for name in sets}
    assert last_rounds == {"drishti": 2, "odir": 3, "keh": 4}


def test_earlier_blocks_learn_more_slowly_and_frozen_ones_not_at_all():
    scorer = Scorer(ScoreShape(blocks=3, width=8, heads=1))
    schedule = Schedule(steps=1, rate=8, trunk_rate=2, depth_decay=0.5, frozen_blocks=1)
    names = ["trunk.positions", *(f"trunk.blocks.{n}.scale1" for n in range(3)), "trunk.norm.bias", "head.bias"]
    assert set(names) <= dict(scorer.named_parameters()).keys()
    assert [learning_rate(scorer, name, schedule) for name in names] == [0, 0, 1, 2, 2, 8]
