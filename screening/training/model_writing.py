"""Writing a model folder. Nothing in it names a patient, a picture or a manifest."""

from collections.abc import Collection
from pathlib import Path

from screening.files import write_file
from screening.networks.metadata import METADATA_FILE, Calibration, Metadata, file_hash, weight_file
from screening.networks.shapes import Part, Shapes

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
