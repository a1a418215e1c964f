"""Writing a model folder. Nothing in it names a patient, a picture or a manifest."""

import json
from collections.abc import Collection, Sequence
from dataclasses import asdict
from datetime import date
from pathlib import Path

from screening.files import write_file
from screening.networks.metadata import METADATA_FILE, Calibration, Metadata, file_hash, read_metadata, weight_file
from screening.networks.shapes import Part, Shapes
from screening.training.comparison import Comparison, as_table
from screening.training.manifest import Row

CARD_FILE = "model-card.md"


def write_model_file(path: Path, content: bytes | str) -> None:
    """Write a file that everyone may read, since the nightly job runs under another user than the training."""
    write_file(path, content if isinstance(content, bytes) else f"{content}\n".encode(), 0o644)


def write_model(
    folder: Path,
    name: str,
    shapes: Shapes,
    weights: dict[Part, Path],
    calibration: Calibration,
    data: str,
    same_scores_as: Collection[str] = (),
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    files = {part: weight_file(folder, part) for part in shapes.parts}
    for part, file in files.items():
        write_model_file(file, weights[part].read_bytes())
    hashes = {part: file_hash(file) for part, file in files.items()}
    metadata = Metadata(
        name=name,
        shapes=shapes,
        weights=hashes,
        calibration=calibration,
        data_fingerprint=data,
        same_scores_as=tuple(sorted(same_scores_as)),
    )
    write_model_file(folder / METADATA_FILE, metadata.model_dump_json(indent=2))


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
