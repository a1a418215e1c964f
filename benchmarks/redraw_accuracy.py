"""Compare a correction from simulated clicks with the automatic outline and an ellipse. A benchmark, not a test.

python -m benchmarks.redraw_accuracy MANIFEST [--split val] [--model DIR]
"""

import argparse
from collections import defaultdict
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from screening.analysis.analyzer import Analyzer
from screening.analysis.redraw import redraw
from screening.errors import UsageError
from screening.imaging.extremes import ellipse_through, extremes_of
from screening.imaging.outlines import extent, fill_outline
from screening.imaging.photograph import Photograph
from screening.imaging.pictures import make_pictures
from screening.training.cases import dice
from screening.training.labels import load_labelled
from screening.training.manifest import read_manifests
from screening.training.papers.truth import with_masks

MEAN_ERROR = 0.03
"""A click's mean distance from its true point, in disc diameters."""


def outlines_of(analyzer, labelled, random):
    """By method, in the stored photograph's pixels. The redraw sees only the enlargement that the page shows."""
    (result,) = analyzer.analyze([labelled.photograph], labelled.row.view)
    if not result.measures:
        raise UsageError("The picture is ungradable.")
    true = np.stack([extremes_of(labelled.disc), extremes_of(labelled.cup)])
    clicks = true + random.normal(0, MEAN_ERROR * extent(true[0]).mean() / np.sqrt(np.pi / 2), true.shape)
    automatic = np.array([result.measures.disc, result.measures.cup])
    picture = make_pictures(labelled.photograph, result).disc
    pixels = np.array(Image.open(BytesIO(picture.jpeg)).convert("RGB"))
    redrawn = redraw(analyzer.networks, pixels, picture.points(automatic), picture.points(clicks))
    return {
        "automatic": automatic,
        "ellipse": [ellipse_through(points, tilted=False) for points in clicks],
        "redrawn": Photograph(pixels, picture.size, picture.to_stored).stored_points(redrawn),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--split")
    parser.add_argument("--model", type=Path)
    options = parser.parse_args()
    analyzer, random, scores = Analyzer(options.model), np.random.default_rng(0), defaultdict(list)
    for labelled in map(load_labelled, with_masks(read_manifests([options.manifest]), options.split)):
        try:
            methods = outlines_of(analyzer, labelled, random)
        except UsageError as error:
            print(f"Line {labelled.row.line} is left out. {error}")
            continue
        for method, outlines in methods.items():
            drawn = (fill_outline(outline, labelled.photograph.stored_size) for outline in outlines)
            scores[method].append([*map(dice, drawn, (labelled.disc, labelled.cup))])
    for method, pairs in scores.items():
        disc, cup = np.mean(pairs, axis=0)
        print(f"{method:10} Dice of disc {disc:.3f}, of cup {cup:.3f}; {len(pairs)} eyes")


if __name__ == "__main__":
    main()
