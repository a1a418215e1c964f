"""Running a model over labelled rows, fully automatically, and comparing each result with its labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from screening.analysis.measure import vertical_ratio
from screening.analysis.observe import Observation, observe
from screening.imaging.outlines import centre, fill_outline
from screening.imaging.photograph import Floats, Photograph
from screening.networks.weights import Networks
from screening.progress import progress_bar
from screening.training.labels import Labelled, Mask, load_labelled
from screening.training.manifest import Row


@dataclass(frozen=True)
class Case:
    labelled: Labelled
    seen: Observation

    def dice(self, outlines: Floats) -> tuple[float, float]:
        """Of disc and cup, at the stored photograph's size; NaN where there is no mask."""
        photograph = self.labelled.photograph
        disc, cup = (
            np.nan if mask is None else dice(fill_outline(photograph.stored_points(o), photograph.stored_size), mask)
            for o, mask in zip(outlines, (self.labelled.disc, self.labelled.cup), strict=True)
        )
        return disc, cup

    @property
    def disc_found(self) -> float:
        """1 if the centre is within a disc radius of the labelled one; NaN without a label."""
        truth, drawn = self.labelled.centre, self.seen.drawn
        if truth is None or drawn is None:
            return np.nan if truth is None else 0.0
        disc = self.labelled.window or self.seen.detection.disc
        return float(np.linalg.norm(centre(drawn.outlines[0]) - truth) < disc.side / 2)


def dice(one: Mask, other: Mask) -> float:
    total = np.count_nonzero(one) + np.count_nonzero(other)
    return float(2 * np.count_nonzero(one & other) / total) if total else 1.0


def run_cases(networks: Networks, rows: Sequence[Row], description: str) -> Iterator[Case]:
    with progress_bar(description, len(rows)) as advance:
        for row in rows:
            labelled = load_labelled(row)
            yield Case(labelled, observe(networks, [labelled.photograph], row.view)[0])
            advance(1)


def vcdr_changes(networks: Networks, case: Case) -> dict[str, float]:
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
        for seen in (case.seen, *observe(networks, photographs, case.labelled.row.view))
    )
    return {f"change_{name}": abs(vcdr - before) for name, vcdr in zip(copies, after, strict=True)}
