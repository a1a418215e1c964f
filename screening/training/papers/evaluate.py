"""`screening evaluate` for a paper's network: its paper's measures, on crops taken from the true masks."""

import csv
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from screening.imaging.outlines import extent
from screening.imaging.photograph import Floats
from screening.imaging.window import Window, cut
from screening.networks.device import choose_device
from screening.progress import progress_bar
from screening.training.check import check_pictures
from screening.training.evaluate import WORST
from screening.training.labels import Labelled, load_labelled
from screening.training.manifest import Row, read_manifests
from screening.training.papers.draw import NETWORK, Drawing, draw
from screening.training.papers.metrics import measures
from screening.training.papers.reproduction import load_reproduction
from screening.training.papers.truth import true_masks, true_points, with_masks
from screening.training.plots import TILE, Tile, plot_worst
from screening.training.recipe import Paper
from screening.training.scores import Record, auc
from screening.training.transforms import build_chain

GIVEN: dict[Paper | None, str] = {
    "rfc-net": "the true disc centre",
    "deep-level-set": "the true extreme points of disc and cup",
}


@dataclass(frozen=True)
class Spread:
    """A measure's mean and standard deviation over the pictures."""

    mean: float
    sd: float | None

    def __str__(self) -> str:
        return f"{self.mean:.4f}" + ("" if self.sd is None else f" ({self.sd:.4f})")


@dataclass(frozen=True)
class Scores:
    """Each method's measures on one split of one manifest."""

    manifest: str
    split: str
    pictures: int
    methods: dict[str, dict[str, Spread]]


@dataclass(frozen=True)
class PaperEvaluation:
    """The scores of a paper's network on every set."""

    recipe: str
    weights: str
    given: str
    """What the protocol takes from the truth. None of the figures is that of an automatic tool."""
    sets: list[Scores]

    def as_json(self) -> str:
        return json.dumps(asdict(self), indent=2)


def evaluate_paper(
    folder: Path, manifests: Sequence[Path], out: Path, split: str | None = None, device_name: str = "auto"
) -> PaperEvaluation:
    reproduction, network = load_reproduction(folder, choose_device(device_name))
    recipe = reproduction.recipe
    chain = build_chain(getattr(recipe, recipe.paper_part).transforms)
    rows = with_masks(read_manifests(manifests), split)
    check_pictures(rows)
    groups: dict[tuple[Path, str], list[Row]] = defaultdict(list)
    for row in rows:
        groups[row.manifest, row.split or "all"].append(row)

    out.mkdir(parents=True, exist_ok=True)
    evaluation = PaperEvaluation(recipe.name, reproduction.weights, GIVEN[recipe.paper], [])
    for number, ((manifest, name), own) in enumerate(groups.items(), 1):
        records: dict[str, list[Record]] = defaultdict(list)
        worst: list[tuple[float, Tile]] = []
        with progress_bar("Evaluating", len(own)) as advance:
            for labelled in map(load_labelled, own):
                drawing = draw(network, chain, labelled)
                for method in drawing.outlines:
                    records[method].append(_record(labelled, drawing, method))
                last = records[NETWORK][-1]
                worst.append((last["disc_f1"] + last["cup_f1"], _tile(labelled, drawing.outlines[NETWORK], last)))
                worst = sorted(worst, key=lambda case: case[0])[:WORST]
                advance(1)
        prefix = f"{number}-{manifest.stem}-{name}"
        _write_cases(out / f"{prefix}-cases.csv", own, records)
        plot_worst([tile for _, tile in worst], out / f"{prefix}-worst.png")
        methods = {method: _spreads(cases, own) for method, cases in records.items()}
        evaluation.sets.append(Scores(str(manifest), name, len(own), methods))
    (out / "scores.json").write_text(evaluation.as_json() + "\n")
    return evaluation


def _record(labelled: Labelled, drawing: Drawing, method: str) -> Record:
    record: Record = {}
    outlines, stored = drawing.outlines[method], labelled.photograph.stored_points
    for name, outline, truth, box in zip(("disc", "cup"), outlines, true_masks(labelled), drawing.boxes, strict=True):
        own = measures(stored(outline), truth, extent(stored(box)).prod())
        record |= {f"{name}_{measure}": value for measure, value in own.items()}
    disc, cup = (float(extent(outline)[1]) for outline in outlines)
    vcdr = cup / disc if cup < disc else 1.0
    return record | {"vcdr": vcdr, "vcdr_error": abs(vcdr - (labelled.vcdr or 0))}


def _spreads(records: Sequence[Record], rows: Sequence[Row]) -> dict[str, Spread]:
    columns = {name: np.array([record[name] for record in records]) for name in records[0]}
    vcdr, glaucoma = columns.pop("vcdr"), np.array([row.glaucoma for row in rows], float)
    spreads = {name: Spread(round(float(v.mean()), 4), round(float(v.std()), 4)) for name, v in columns.items()}
    area = auc(vcdr[np.isfinite(glaucoma)], glaucoma[np.isfinite(glaucoma)])
    return spreads if np.isnan(area) else spreads | {"auc_of_vcdr": Spread(round(area, 4), None)}


def _write_cases(path: Path, rows: Sequence[Row], records: dict[str, list[Record]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(("line", "method", *records[NETWORK][0]))
        for method, cases in records.items():
            for row, case in zip(rows, cases, strict=True):
                table.writerow((row.line, method, *(round(value, 4) for value in case.values())))


def _tile(labelled: Labelled, outlines: Sequence[Floats], record: Record) -> Tile:
    window = Window.around(true_points(labelled)[0]).scaled(1.5)
    longest = max(map(len, outlines))
    closed = np.stack([np.pad(outline, ((0, longest - len(outline)), (0, 0)), mode="edge") for outline in outlines])
    return Tile(
        cut(labelled.photograph.pixels, window, TILE),
        cut(labelled.upright_masks(), window, TILE, black_outside=True),
        window.to_cut(closed, TILE),
        f"Line {labelled.row.line}\nF1 of disc {record['disc_f1']:.3f}, cup {record['cup_f1']:.3f}",
    )
