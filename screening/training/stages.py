"""Planning and running a recipe's stages. Finished stages are kept, so that a run can resume."""

import hashlib
import json
import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from monai.transforms.compose import Compose
from safetensors.torch import load_file
from torch import nn

from screening.errors import ScreeningError, UsageError
from screening.files import write_file
from screening.networks.detector import Detector
from screening.networks.rfcnet import RFCNet
from screening.networks.scorer import Scorer
from screening.networks.shapes import OUTLINING_PARTS, Part
from screening.networks.vit import VisionTransformer
from screening.networks.weights import build_network, build_networks, weights_as_bytes
from screening.training.examples import Sample, Teacher, disc_examples, field_examples, score_examples
from screening.training.fit import fit
from screening.training.losses import Batch, detector_losses, level_set_losses, polar_losses, score_losses
from screening.training.manifest import Row
from screening.training.papers.examples import paper_examples
from screening.training.papers.losses import paper_losses
from screening.training.ranks import rank
from screening.training.recipe import Recipe, Round, Schedule
from screening.training.sampling import Batches
from screening.training.transforms import build_chain
from screening.training.transforms.disc import FillBeyondFieldd

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stage:
    """One network's training in one round."""

    number: int
    part: Part
    plan: Round
    before: dict[Part, Path]
    """Each network's weights when the round begins."""
    weights: Path
    """Its name ends with a digest of all that it depends on, so that a changed recipe or data set trains it anew."""

    @property
    def name(self) -> str:
        return f"{self.number}:{self.part}"

    @property
    def schedule(self) -> Schedule:
        return self.plan.schedules[self.part]


def plan_stages(recipe: Recipe, start: dict[Part, Path], origin: str, folder: Path) -> list[Stage]:
    """The recipe's stages in order. `origin` identifies the data and the starting model."""
    stages, before = [], dict(start)
    for number, plan in enumerate(recipe.rounds, 1):
        after = dict(before)
        for part, schedule in plan.schedules.items():
            pace = schedule.model_dump(exclude={"losses", "draw"})
            settings = [recipe.spec(part, schedule).model_dump(), pace, plan.self_training, plan.leave_out]
            inputs = [origin, recipe.seed, settings, sorted(path.name for path in before.values())]
            digest = hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:12]
            after[part] = folder / f"{number}-{part}-{digest}.safetensors"
            stages.append(Stage(number, part, plan, before, after[part]))
        before = after
    return stages


def weights_after(stages: Sequence[Stage], rounds: float = math.inf) -> dict[Part, Path]:
    """Each network's weights after so many rounds."""
    return stages[0].before | {stage.part: stage.weights for stage in stages if stage.number <= rounds}


def run_stage(
    stage: Stage, recipe: Recipe, rows: Sequence[Row], device: torch.device, seconds: float = math.inf
) -> None:
    """Train on the `train` rows, and write the weights with their loss curve."""
    deadline = time.monotonic() + seconds
    if not all(path.exists() for path in stage.before.values()):
        raise UsageError(f"Stage {stage.name} needs the rounds before it. Train those first.")
    seed = recipe.seed + 100_000 * stage.number
    torch.manual_seed(seed)
    spec = recipe.spec(stage.part, stage.schedule)
    network = build_network(stage.part, recipe.shapes, device, stage.before.get(stage.part))
    if spec.encoder and stage.part not in stage.before:
        _load_encoder(network, spec.encoder)
    chain, weights = build_chain(spec.transforms), {name: weight for name, weight in spec.losses.items() if weight}
    if isinstance(network, Scorer):
        # Last, because RandDiscCropd draws field edges of its own.
        chain = Compose([*chain.transforms, FillBeyondFieldd("image", network.shape.span)])
    rows = [row for row in rows if row.split == "train" and row.data_set not in stage.plan.leave_out]
    if recipe.paper:
        examples, terms = paper_examples(rows, chain.transforms[0]), paper_losses(network, weights)
    else:
        examples, terms = _examples_and_losses(stage, recipe, network, rows, device)
    if not examples and stage.part not in stage.before:
        labels = "diagnoses" if stage.part == "score" else "masks"
        raise UsageError(f"The {stage.part} network has nothing to learn from. Add training rows with {labels}.")
    logger.info("Stage %s learns from %d pictures.", stage.name, len(examples))

    def losses(batch: Batch) -> Batch:
        return {name: weights[name] * term for name, term in terms(batch).items() if name in weights}

    checkpoint, curve = stage.weights.with_suffix(".checkpoint"), []  # type: ignore[var-annotated]
    if examples:
        batches = Batches(examples, chain, spec.draw, stage.schedule.batch, seed)
        network, curve = fit(network, batches, losses, stage.schedule, checkpoint, max(1, deadline - time.monotonic()))
    if rank() > 0:
        return
    write_file(stage.weights.with_suffix(".json"), json.dumps(curve).encode())
    write_file(stage.weights, weights_as_bytes(network, stage.schedule.compact))
    checkpoint.unlink(missing_ok=True)


def _examples_and_losses(
    stage: Stage, recipe: Recipe, network: nn.Module, rows: Sequence[Row], device: torch.device
) -> tuple[list[tuple[Row, Sample]], Callable[[Batch], Batch]]:
    """The examples and the loss terms of one of the screening networks."""
    earlier = build_networks(recipe.shapes.having(OUTLINING_PARTS), device, stage.before)
    teacher = Teacher(earlier, stage.plan.self_training) if {"detector", "polar"} <= set(stage.before) else None
    size = recipe.shapes.level_set.size
    if isinstance(network, Detector):
        return field_examples(rows, network.shape.size, teacher), partial(detector_losses, network)
    if isinstance(network, Scorer):
        return score_examples(rows, network.shape, Teacher(earlier, 1)), partial(score_losses, network)
    if isinstance(network, RFCNet):
        return disc_examples(rows, size, teacher if stage.plan.self_training else None), partial(polar_losses, network)
    return disc_examples(rows, size, teacher), partial(level_set_losses, network, earlier.polar)  # type: ignore[arg-type]


def _load_encoder(network: nn.Module, name: str) -> None:
    """Load pretrained weights into a network's trunk. This is the only download that the product ever makes."""
    from huggingface_hub import constants, hf_hub_download

    # The environment variable of this name would come too late, since MONAI has imported the library.
    constants.HF_HUB_DISABLE_TELEMETRY = True
    trunk = network.get_submodule("trunk")
    try:
        state = load_file(name if Path(name).is_file() else hf_hub_download(name, "model.safetensors"))
    except Exception as error:
        raise ScreeningError(
            f"The encoder {name} cannot be loaded ({type(error).__name__}). Without access to huggingface.co, "
            "copy its model.safetensors here and give that path as the recipe's `encoder`."
        ) from error
    try:
        state = trunk.from_published(state) if isinstance(trunk, VisionTransformer) else state
        trunk.load_state_dict({key: state[key] for key in trunk.state_dict()})
    except (KeyError, RuntimeError) as error:
        raise UsageError(f"The encoder {name} does not fit the recipe's `network`.") from error
