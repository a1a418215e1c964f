"""A paper's training pictures, cut once and held in memory."""

from collections.abc import Sequence

from screening.progress import progress_bar
from screening.training.examples import Sample
from screening.training.labels import load_labelled
from screening.training.manifest import Row
from screening.training.papers.truth import with_masks
from screening.training.transforms.papers import PaperCrop


def paper_examples(rows: Sequence[Row], crop: PaperCrop) -> list[tuple[Row, Sample]]:
    """The rows' held crops. Diagnoses are dropped, since the papers draw every picture equally often."""
    examples, rows = [], with_masks(rows, "train")
    with progress_bar("Reading discs", len(rows)) as advance:
        for row in rows:
            examples += [(row.model_copy(update={"glaucoma": None}), held) for held in crop.hold(load_labelled(row))]
            advance(1)
    return examples
