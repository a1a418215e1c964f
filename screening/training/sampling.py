"""Drawing augmented batches. A step's batch depends only on the seed, so a resumed run sees the same ones."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from monai.data.meta_obj import set_track_meta
from monai.transforms.compose import Compose
from torch.utils.data import Dataset

from screening.imaging.photograph import Floats
from screening.training.examples import Sample
from screening.training.losses import Batch
from screening.training.manifest import Row
from screening.training.recipe import Draw


def draw_weights(rows: Sequence[Row], draw: Draw) -> tuple[Floats, Floats]:
    """Each row's chance of being drawn, and its weight in the glaucoma loss.

    Small manifests are drawn more often than their size says. Together the two results balance the diagnoses within
    each manifest, so that recognising the camera tells the network nothing about glaucoma.
    """
    sizes = Counter(row.manifest for row in rows)
    classes = Counter((row.manifest, row.glaucoma) for row in rows)
    chances, weights = [], []
    for row in rows:
        healthy, ill = classes[row.manifest, False], classes[row.manifest, True]
        balance = 1.0
        if row.glaucoma is not None and healthy and ill:
            balance = ((healthy + ill) / (2 * classes[row.manifest, row.glaucoma])) ** 0.5
        kind = draw.outlined if row.mask else draw.other if row.glaucoma is None else draw.diagnosed
        chances.append(kind * balance * sizes[row.manifest] ** -draw.evenness)
        weights.append(balance)
    return np.array(chances) / sum(chances), np.array(weights)


class Batches(Dataset[Batch]):
    """A data set of augmented batches, indexed by step."""

    def __init__(
        self, examples: Sequence[tuple[Row, Sample]], chain: Compose, draw: Draw, size: int, seed: int
    ) -> None:
        self.chances, weights = draw_weights([row for row, _ in examples], draw)
        self.samples = [{**sample, "class_weight": w} for (_, sample), w in zip(examples, weights, strict=True)]
        self.chain, self.size, self.seed = chain, size, seed

    def __getitem__(self, step: int) -> Batch:
        set_track_meta(False)
        random = np.random.default_rng([self.seed, step])
        self.chain.set_random_state(int(random.integers(2**32)))
        samples = [self.chain(self.samples[i]) for i in random.choice(len(self.samples), self.size, p=self.chances)]
        keys = set(samples[0]) - {"elsewhere"}
        return {key: torch.from_numpy(np.stack([np.asarray(s[key], np.float32) for s in samples])) for key in keys}
