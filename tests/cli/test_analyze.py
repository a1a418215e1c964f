import json
from pathlib import Path

import numpy as np
import pypdfium2
import pytest
import skimage.data
from PIL import Image

from screening.demo.wrap import wrap_photograph
from screening.results import Eye, Identity
from tests.support.cups import DISC_X, DISC_Y, with_cup
from tests.support.needs import data_folder
from tests.support.servers import file_bytes

FIELDS = {"source", "outcome", "reasons", "vcdr", "glaucoma_score", "disc_x", "disc_y", "eye", "eye_inferred", "frame"}


def lines_of(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def save(path, pixels=None):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(skimage.data.retina()[::2, ::2] if pixels is None else pixels).save(path, quality=95)


@pytest.mark.parametrize(("width", "height"), [(0.45, 0.75), (0.75, 0.45)])
def test_vertical_is_vertical_through_jpeg_and_dicom(screening, width, height):
    pixels, _ = with_cup(width, height)
    save("a.jpg", pixels)
    identity = Identity("TEST-1", study_uid="1.2.3")
    for name, picture in (("b.dcm", Path("a.jpg").read_bytes()), ("c.dcm", pixels)):
        Path(name).write_bytes(file_bytes(wrap_photograph(picture, identity, Eye.LEFT)))

    lines = lines_of(screening("analyze", "a.jpg", "b.dcm", "c.dcm", "--json", "--masks", "masks"))
    assert [line["eye"] for line in lines] == [None, "L", "L"]
    assert np.ptp([line["vcdr"] for line in lines]) < 0.015
    for line in lines:
        assert line["vcdr"] == pytest.approx(height, abs=0.1)
        assert (line["vcdr"] - line["hcdr"]) / (height - width) > 0.5
        assert (line["disc_x"], line["disc_y"]) == pytest.approx((DISC_X, DISC_Y), abs=12)
        mask = np.asarray(Image.open(line["mask"]))
        assert mask.shape == pixels.shape[:2]
        assert (mask == 0).any(1).sum() / (mask < 255).any(1).sum() == pytest.approx(line["vcdr"], abs=0.01)


TOO_WIDE = pytest.mark.xfail(strict=True, reason="The model draws a narrow cup too wide, at 0.55.")


@pytest.mark.parametrize(("width", "height"), [pytest.param(0.45, 0.75, marks=TOO_WIDE), (0.75, 0.45)])
def test_the_horizontal_ratio_is_the_cups_width(screening, width, height):
    save("a.jpg", with_cup(width, height)[0])
    (line,) = lines_of(screening("analyze", "a.jpg", "--json"))
    assert line["hcdr"] == pytest.approx(width, abs=0.1)


def test_every_input_gets_a_line_and_a_bad_one_stops_nothing(screening):
    save("in/good.JPG")
    save("in/cat.png", skimage.data.chelsea())
    save("in/grey.png", skimage.data.camera())
    Path("in/cut.jpg").write_bytes(Path("in/good.JPG").read_bytes()[:9000])
    Path("in/notes.txt").write_text("No picture.")
    result = screening("analyze", "in", "absent.jpg", "--json", "--pdf", "pdf")
    lines = {Path(line["source"]).stem: line for line in lines_of(result)}
    assert result.exit_code == 1
    assert {name: line["outcome"] for name, line in lines.items()} == {
        "good": "no_referral",
        "cat": "ungradable",
        "grey": "skipped",
        "cut": "error",
        "absent": "error",
    }
    assert all(set(line) > FIELDS and line["reasons"] for line in lines.values())
    assert [name for name, line in lines.items() if line["vcdr"] is not None] == ["good"]
    assert f"{lines['good']['vcdr']:.2f}" in pypdfium2.PdfDocument("pdf/good.pdf")[0].get_textpage().get_text_bounded()


def test_no_mask_overwrites_another_or_an_input(screening):
    for name in ("a.jpg", "a.png", "a-2.jpg", "sub/a.jpg"):
        save(f"in/{name}")
    before = Path("in/a.png").read_bytes()
    for _ in range(2):
        lines = lines_of(screening("analyze", "in", "--json", "--masks", "in/masks"))
        assert [line["mask"] for line in lines] == [f"in/masks/{name}.png" for name in ("a-2", "a", "a-3", "sub/a")]
    (line,) = lines_of(screening("analyze", "in/a.png", "--json", "--masks", "in"))
    assert (line["mask"], Path("in/a.png").read_bytes()) == ("in/a-2.png", before)


def test_the_sites_rules_apply_where_there_are_settings(screening):
    save("a.jpg")
    assert "no glaucoma referral" in screening("analyze", "a.jpg").stdout
    Path("screening.toml").write_text('[pacs]\nhost = "127.0.0.1"\ncalled_ae = "PACS"\n[referral]\nvcdr = 0.1\n')
    assert "a.jpg: refer, vCDR" in screening("analyze", "a.jpg").stdout


def test_real_cameras_and_devices(screening):
    result = screening("analyze", data_folder() / "camera", data_folder() / "dicom", "--json")
    lines = {Path(line["source"]).stem: line for line in lines_of(result)}
    assert result.exit_code == 0
    assert lines.pop("infrared_op")["outcome"] == "skipped"
    assert lines.pop("not_a_fundus_htj2k")["outcome"] == "ungradable"
    assert [name for name, line in lines.items() if line["vcdr"] is None] == []
    assert (lines["papila_RET004OD"]["eye_inferred"], lines["papila_RET004OS"]["eye_inferred"]) == ("R", "L")
