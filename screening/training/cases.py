"""Running a model over labelled rows, fully automatically, and comparing each result with its labels."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice
from operator import attrgetter

import numpy as np
import torch
from monai.metrics import compute_dice
from monai.transforms.compose import Compose

from screening.analysis.measure import vertical_ratio
from screening.analysis.pipeline import Observation, run_pipeline
from screening.imaging.outlines import centre, fill_outline
from screening.imaging.photograph import Floats, Photograph
from screening.imaging.window import Window
from screening.programme.visits import DiagnosedEye, Visit
from screening.progress import progress_bar
from screening.results import PhotographResult
from screening.training.labels import Labelled, Mask, load_labelled
from screening.training.manifest import Row

BATCH = 8
"""Few, since each picture's masks are held at full size."""


@dataclass(frozen=True)
class Case:
    """A labelled picture, and what the networks saw in it."""

    labelled: Labelled
    seen: Observation

    def dice(self, outlines: Floats) -> tuple[float, float]:
        """The Dice of disc and cup, at the stored photograph's size; NaN where there is no mask."""
        photograph = self.labelled.photograph
        disc, cup = (
            np.nan if mask is None else dice(fill_outline(photograph.stored_points(o), photograph.stored_size), mask)
            for o, mask in zip(outlines, (self.labelled.disc, self.labelled.cup), strict=True)
        )
        return disc, cup

    @property
    def disc_found(self) -> float:
        """Whether the centre is within a disc radius of the labelled one, as 1 or 0; NaN without a label."""
        truth, drawn = self.labelled.centre, self.seen.drawn
        if truth is None or drawn is None:
            return np.nan if truth is None else 0.0
        disc = self.labelled.window or Window.around(drawn.outlines[0])
        return float(np.linalg.norm(centre(drawn.outlines[0]) - truth) < disc.side / 2)


def dice(one: Mask, other: Mask) -> float:
    """The overlap of two masks, from 0 to 1. Two empty masks agree."""
    return compute_dice(torch.tensor(one)[None, None], torch.tensor(other)[None, None], ignore_empty=False).item()


def run_cases(pipeline: Compose, rows: Sequence[Row], description: str) -> Iterator[Case]:
    """Run the pipeline over each row, behind a progress bar."""
    with progress_bar(description, len(rows)) as advance:
        for view, alike in groupby(rows, attrgetter("view")):
            while batch := [load_labelled(row) for row in islice(alike, BATCH)]:
                yield from map(Case, batch, run_pipeline(pipeline, [each.photograph for each in batch], view))
                advance(len(batch))


@dataclass(frozen=True)
class RowResult:
    """A row's result without its pixels. Its eye is the manifest's, where that names one."""

    row: Row
    result: PhotographResult
    camera: str

    @classmethod
    def of(cls, case: Case) -> "RowResult":
        return cls(
            case.labelled.row, replace(case.seen.result, eye=case.labelled.eye), case.labelled.photograph.camera or ""
        )


def visits_of(results: Iterable[RowResult]) -> list[Visit]:
    """Take each patient's rows as one visit. A patient has glaucoma if any eye has."""
    people = defaultdict(list)
    for each in results:
        people[each.row.person].append(each)
    visits = []
    for person, own in people.items():
        eyes = defaultdict(list)
        for each in own:
            if each.row.glaucoma is not None:
                eyes[each.result.eye or each.row.line, each.row.glaucoma].append(each.result)
        diagnosed = [DiagnosedEye(photographs, glaucoma) for (_, glaucoma), photographs in eyes.items()]
        glaucoma = max((eye.glaucoma for eye in diagnosed), default=None)
        visits.append(Visit(person, own[0].camera, [each.result for each in own], glaucoma, diagnosed))
    return visits


def vcdr_changes(pipeline: Compose, case: Case) -> dict[str, float]:
    """How far the vCDR moves when the picture is mirrored, dimmed to 70%, or shifted by 2% of its width."""
    pixels = case.labelled.photograph.pixels
    shift = max(1, pixels.shape[1] // 50)
    copies = {
        "mirrored": pixels[:, ::-1],
        "dimmed": (pixels * np.float32(0.7)).round().astype(np.uint8),
        "shifted": np.pad(pixels, ((shift, 0), (shift, 0), (0, 0)), mode="edge")[:-shift, :-shift],
    }
    photographs: list[Photograph] = [
        replace(case.labelled.photograph, pixels=np.ascontiguousarray(copy)) for copy in copies.values()
    ]
    before, *after = (
        vertical_ratio(seen.drawn.outlines) if seen.drawn else np.nan
        for seen in (case.seen, *run_pipeline(pipeline, photographs, case.labelled.row.view))
    )
    return {f"change_{name}": abs(vcdr - before) for name, vcdr in zip(copies, after, strict=True)}
