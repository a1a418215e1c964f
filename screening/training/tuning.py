"""Choosing what fine-tuning changes, from the starting model and the labels that a site has."""

from collections.abc import Sequence

from screening.errors import UsageError
from screening.networks.metadata import Metadata
from screening.networks.shapes import OUTLINING_PARTS, Part
from screening.training.manifest import Row
from screening.training.recipe import Recipe

MIN_PATIENTS = 20
"""Rows with outlines tune the score network too only if each diagnosis has this many training patients."""


def tuning_recipe(recipe: Recipe, start: Metadata, rows: Sequence[Row]) -> tuple[Recipe, str]:
    """The recipe without the stages that the labels cannot teach, and a sentence that says what is left."""
    shapes = start.shapes
    if any(getattr(recipe.shapes, part) not in (None, getattr(shapes, part)) for part in shapes.parts):
        raise UsageError(f"The recipe's networks differ in size from those of the model {start.name!r}.")
    rows = [row for row in rows if row.split == "train"]
    ill, healthy = (len({row.person for row in rows if row.glaucoma is diagnosis}) for diagnosis in (True, False))
    outlined = any(row.mask or row.disc_mask or row.vcdr is not None for row in rows)
    diagnoses = f"the diagnoses of {ill} patients with glaucoma and {healthy} without"
    # A model without a score network takes its score from a head of the level set.
    scoring: Part = "score" if shapes.score and recipe.score else "level_set"

    if not outlined:
        if not (ill and healthy):
            raise UsageError(
                f"There is nothing to learn from: the training rows have no masks, and {diagnoses}. "
                "Add masks to tune the outlines, or both diagnoses to tune the score."
            )
        parts, words = {scoring}, f"There are no masks, so this tunes the glaucoma score alone, on {diagnoses}."
    elif scoring == "score" and min(ill, healthy) >= MIN_PATIENTS:
        parts, words = {*OUTLINING_PARTS, scoring}, f"This tunes the outlines, and the glaucoma score on {diagnoses}."
    else:
        parts, words = set(OUTLINING_PARTS), "This tunes the outlines of disc and cup."
    if not any(parts & set(plan.schedules) for plan in recipe.rounds):
        raise UsageError(f"The training rows' labels can teach [{min(parts)}], which the recipe's rounds do not train.")
    return recipe.narrowed(parts, shapes), words
