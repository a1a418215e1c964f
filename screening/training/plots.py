"""The pictures that `screening evaluate` writes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from screening.imaging.photograph import Floats, Pixels
from screening.imaging.window import cut, whole_picture
from screening.training.cases import Case
from screening.training.scores import Columns, auc

TILE = 224
SHEET_COLUMNS = 6


@dataclass(frozen=True, eq=False)
class Tile:
    """One case on the sheet, in the tile's own pixels."""

    picture: Pixels
    truth: Pixels
    outlines: Floats | None
    caption: str


def tile_of(case: Case, kind: str) -> Tile:
    """Cut a case's disc out for the sheet. `kind` says why it is there."""
    labelled, drawn, result = case.labelled, case.seen.drawn, case.seen.result
    window = drawn.window.scaled(1.15) if drawn else whole_picture(labelled.photograph.pixels)
    known = [f"vCDR {labelled.vcdr:.2f}"] if labelled.vcdr is not None else []
    known += [] if labelled.row.glaucoma is None else ["glaucoma" if labelled.row.glaucoma else "healthy"]
    found = ", ".join(reason.code for reason in result.reasons)
    if result.measures:
        found = f"vCDR {result.measures.vcdr:.2f}, score {result.measures.glaucoma_score:.2f}"
    return Tile(
        cut(labelled.photograph.pixels, window, TILE),
        cut(labelled.upright_masks(), window, TILE, black_outside=True),
        window.to_cut(drawn.outlines, TILE) if drawn else None,
        f"{kind}\nLine {labelled.row.line}: {', '.join(known)}\n{result.grade or result.outcome}: {found}",
    )


def plot_worst(tiles: Sequence[Tile], path: Path) -> None:
    """Draw a sheet of cases with their outlines."""
    rows = -(-len(tiles) // SHEET_COLUMNS)
    figure = Figure((2.4 * SHEET_COLUMNS, 2.9 * rows + 0.4), layout="constrained")
    figure.suptitle("The worst cases. Solid green: the model. Dashed blue: the label.")
    for place, tile in enumerate(tiles, 1):
        axes = figure.add_subplot(rows, SHEET_COLUMNS, place)
        axes.imshow(tile.picture)
        for mask in np.moveaxis(tile.truth, 2, 0):
            if mask.min() < 128 < mask.max():
                axes.contour(mask, [128], colors="blue", linestyles="dashed", linewidths=1)
        for outline in () if tile.outlines is None else tile.outlines:
            axes.fill(*outline.T, fill=False, edgecolor="lime", linewidth=1)
        axes.set_title(tile.caption, fontsize=8)
        axes.set_axis_off()
    figure.savefig(path)


def plot_roc(columns: Columns, flags: dict[str, tuple[float, float]], path: Path) -> None:
    """Draw the ROC curves, with a dot at each flag's sensitivity and specificity."""
    known = np.isfinite(columns["score"] + columns["glaucoma"])
    figure = Figure((5, 5), layout="constrained")
    axes = figure.add_subplot(xlabel="1 - specificity", ylabel="Sensitivity", title=_counts(columns, known))
    for name, label in (("score", "Glaucoma score"), ("vcdr", "vCDR alone")):
        truth, values = columns["glaucoma"][known], columns[name][known]
        axes.plot(*roc_curve(truth, values)[:2], label=f"{label}, AUC {auc(values, truth):.3f}")
    for (label, (sensitivity, specificity)), marker in zip(flags.items(), ("ko", "k^"), strict=True):
        axes.plot(1 - specificity, sensitivity, marker, label=label)
    axes.legend(loc="lower right")
    figure.savefig(path)


def plot_agreement(columns: Columns, path: Path) -> None:
    """Draw the Bland-Altman plot of the vCDR."""
    known = np.isfinite(columns["vcdr_bias"])
    difference = columns["vcdr_bias"][known]
    figure = Figure((6, 4.5), layout="constrained")
    axes = figure.add_subplot(xlabel="Mean of both vCDRs", ylabel="Model minus label", title=_counts(columns, known))
    axes.plot(columns["vcdr"][known] - difference / 2, difference, ".", alpha=0.6)
    for deviations, name, style in ((1.96, "+1.96 SD", "--"), (0, "Bias", "-"), (-1.96, "-1.96 SD", "--")):
        level = float(difference.mean() + deviations * difference.std())
        axes.axhline(level, color="black", linestyle=style, linewidth=1, label=f"{name}: {level:+.3f}")
    axes.legend()
    figure.savefig(path)


def plot_curves(curves: dict[str, list[dict[str, float]]], path: Path) -> None:
    """Draw each stage's loss terms by step."""
    figure = Figure((7, 3 * max(1, len(curves))), layout="constrained")
    for place, (stage, curve) in enumerate(curves.items(), 1):
        axes = figure.add_subplot(len(curves), 1, place, title=f"Stage {stage}", xlabel="Step", ylabel="Loss")
        for term in (name for name in curve[0] if name != "step"):
            axes.plot([point["step"] for point in curve], [point[term] for point in curve], ".-", label=term)
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    figure.savefig(path)


def _counts(columns: Columns, known: np.ndarray) -> str:
    return f"{known.sum()} measured, {columns['ungradable'].sum():.0f} ungradable"
