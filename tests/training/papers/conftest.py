import pytest
from PIL import Image

from screening.training.labels import load_labelled
from screening.training.manifest import read_manifests
from tests.cli.conftest import screening  # noqa: F401
from tests.support.cups import with_cup


@pytest.fixture(scope="session")
def drawn_cups(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cups")
    lines = ["image,mask,glaucoma,split"]
    for number, (height, split) in enumerate([(0.4, "train"), (0.8, "train"), (0.45, "val"), (0.75, "val")]):
        for name, picture in zip((f"{number}.jpg", f"{number}.png"), with_cup(0.6, height), strict=True):
            Image.fromarray(picture[200:700, :600]).save(folder / name)
        lines.append(f"{number}.jpg,{number}.png,{int(height > 0.6)},{split}")
    (folder / "data.csv").write_text("\n".join(lines))
    return folder / "data.csv"


@pytest.fixture(scope="session")
def flat_cup(drawn_cups):
    """The disc is 205 pixels wide, and the cup 0.6 by 0.4 of that."""
    return load_labelled(read_manifests([drawn_cups])[0])
