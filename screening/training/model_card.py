"""A trained model's card and its verdict. Neither names a patient, a picture or a manifest."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from datetime import date
from pathlib import Path

from screening.networks.metadata import Metadata, read_metadata
from screening.training.comparison import Comparison, as_table
from screening.training.manifest import Row
from screening.training.model_writing import CARD_FILE, write_model_file


def summary(comparison: Comparison) -> str:
    verdict = f"\n\nVerdict: {comparison.verdict}. {comparison.why}" if comparison.old else ""
    return f"Held-out patients: {comparison.patients}. Intervals are 95%.\n\n{as_table(comparison)}{verdict}"


def write_card(
    folder: Path, start: Metadata | None, purpose: str, rows: Sequence[Row], comparison: Comparison | None
) -> None:
    """Write the model card. `purpose` says what a fine-tuning changed."""
    model = read_metadata(folder)
    origin = "Trained from scratch. Its terms are those of its data and its recipe's encoder."
    if start:
        origin = f"Fine-tuned from the model `{start.name}` (`{start.hash[:12]}`), whose terms of use apply to it too."
        origin += f" {purpose}"
    score = model.calibration.score
    likely = f", and grades a referral likely from {score.likely}" if score.likely else ""
    counts = []
    for split in ("train", "val"):
        own = [row for row in rows if row.split == split]
        labels = (sum(bool(r.mask) for r in own), *(sum(r.glaucoma is ill for r in own) for ill in (True, False)))
        counts.append(" | ".join(map(str, (split, len({row.person for row in own}), len(own), *labels))))
    lines = [
        f"# Model `{model.name}` (`{model.hash[:12]}`)",
        f"{origin} Finished on {date.today()} by `recipe.toml`; `curves.png` shows the losses.",
        "## Data",
        "| Split | Patients | Pictures | With masks | Glaucoma | Healthy |\n|---|---|---|---|---|---|\n"
        + "\n".join(f"| {line} |" for line in counts),
        f"Fingerprint: `{model.data_fingerprint}`",
        "## Results",
        summary(comparison) if comparison else "No patient was held out, so nothing was measured.",
        "## Limits",
        f"It refers from a score of {score.threshold}{likely}. The figures hold for this data's cameras and "
        "graders. The model gives no diagnosis and is no approved device.",
    ]
    write_model_file(folder / CARD_FILE, "\n\n".join(lines))
    if comparison:
        write_model_file(folder / "comparison.json", json.dumps(asdict(comparison), indent=2))
