"""What a paper's recipe leaves in its folder: one network's weights, and `paper.json`."""

from pathlib import Path
from typing import Literal

import torch
from pydantic import ValidationError
from torch import nn

from screening.errors import UsageError
from screening.networks.metadata import PAPER_FILE, file_hash, weight_file
from screening.networks.weights import build_network
from screening.settings.section import Section
from screening.training.model_writing import write_model_file
from screening.training.recipe import Recipe


class Reproduction(Section):
    """The content of `paper.json`."""

    format: Literal[1] = 1
    recipe: Recipe
    weights: str
    """The file's SHA-256."""
    data_fingerprint: str


def write_reproduction(folder: Path, recipe: Recipe, weights: Path, data: str) -> None:
    write_model_file(weight_file(folder, recipe.paper_part), weights.read_bytes())
    reproduction = Reproduction(recipe=recipe, weights=file_hash(weights), data_fingerprint=data)
    write_model_file(folder / PAPER_FILE, reproduction.model_dump_json(indent=2, by_alias=True))


def load_reproduction(folder: Path, device: torch.device) -> tuple[Reproduction, nn.Module]:
    try:
        reproduction = Reproduction.model_validate_json((folder / PAPER_FILE).read_bytes())
    except ValidationError as error:
        raise UsageError(f"{folder / PAPER_FILE} is wrong: {error.errors()[0]['msg']}") from error
    recipe = reproduction.recipe
    file = weight_file(folder, recipe.paper_part)
    if not file.is_file() or file_hash(file) != reproduction.weights:
        raise UsageError(f"{file} is missing, damaged or belongs to another model. Copy the folder again.")
    return reproduction, build_network(recipe.paper_part, recipe.shapes, device, file)
