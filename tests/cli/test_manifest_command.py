"""The downloads are trees built here after the published layouts, not the downloads themselves."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook
from PIL import Image
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import OphthalmicPhotography8BitImageStorage, generate_uid

from screening.errors import UsageError
from screening.training.labels import load_labelled
from screening.training.listing.masks import relevelled
from screening.training.listing.write import ListingError
from screening.training.manifest import read_manifests
from tests.support.cups import with_cup

PICTURE, MASK = (picture[240:640:2, :480:2] for picture in with_cup(0.6, 0.5))
RADIUS = np.hypot(*(np.indices(MASK.shape) - 100))


def save(path, pixels):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def save_sheet(path, *rows):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)


def rows_of(screening, *arguments):
    assert screening("manifest", *arguments, "--out", "lists/data.csv").exit_code == 0
    return {row.image.stem: row for row in read_manifests([Path("lists/data.csv")])}


def test_refuge(screening):
    for image, mask in {
        "Training400/Glaucoma/g0001": "Annotation-Training400/Disc_Cup_Masks/Glaucoma/g0001",
        "Training400/Non-Glaucoma/n0001": "Annotation-Training400/Disc_Cup_Masks/Non-Glaucoma/n0001",
        "REFUGE-Validation400/REFUGE-Validation400/V0001": "REFUGE-Validation400-GT/Disc_Cup_Masks/V0001",
        "Test400/T0001": "REFUGE-Test-GT/Disc_Cup_Masks/N/T0001",
    }.items():
        save(f"in/{image}.jpg", PICTURE)
        save(f"in/{mask}.bmp", MASK)
    save("in/Annotation-Training400/Disc_Cup_Fovea_Illustration/Glaucoma/g0001.jpg", PICTURE)
    save("in/__MACOSX/Test400/._T0001.jpg", PICTURE)
    save_sheet("in/REFUGE-Validation400-GT/Fovea_locations.xlsx", ("ImgName", "Glaucoma Label"), ("V0001.jpg", 1))
    header = ("ID", "ImgName", "Label(Glaucoma=1)")
    save_sheet("in/REFUGE-Test-GT/Glaucoma_label_and_Fovea_location.xlsx", header, (1, "T0001.jpg", 0))
    assert {name: (row.split, row.glaucoma, row.mask.stem) for name, row in rows_of(screening, "in").items()} == {
        "g0001": ("train", True, "g0001"),
        "n0001": ("train", False, "n0001"),
        "V0001": ("val", True, "V0001"),
        "T0001": ("test", False, "T0001"),
    }

    save("in/again/T0001.jpg", PICTURE)
    with pytest.raises(ListingError) as error:
        screening("manifest", "in", "--out", "twice.csv")
    assert "2 photographs" in error.value.problems[0][1]


@pytest.mark.parametrize(("options", "radius"), [((), 60), (("--experts", 2), 70)])
def test_drishti(screening, options, radius):
    for name, part, truth in (("drishtiGS_002", "Training", "GT"), ("drishtiGS_001", "Test", "Test_GT")):
        save(f"in/Drishti-GS1_files/{part}/Images/{name}.png", PICTURE)
        for kind, scale in (("OD", 1), ("cup", 0.5)):
            soft = np.array([0, 64, 128, 191, 255], np.uint8)[sum(scale * r > RADIUS for r in (50, 60, 70, 80))]
            save(f"in/Drishti-GS1_files/{part}/{truth}/{name}/SoftMap/{name}_{kind}segSoftmap.png", soft)
    cells = [("Title",), (None, "Drishti-GS File", "Patient ID", "Total"), ()]
    cells += [(None, "drishtiGS_001'", 7, "Glaucomatous"), (None, "drishtiGS_002'", 7, "Normal")]
    save_sheet("in/Drishti-GS1_diagnosis.xlsx", *cells)
    rows = rows_of(screening, "in", *options)
    assert [(row.split, row.glaucoma, row.patient) for row in rows.values()] == [
        ("test", True, "test-7"),
        ("train", False, "train-7"),
    ]
    labelled = load_labelled(rows["drishtiGS_002"])
    assert np.array_equal([labelled.disc, labelled.cup], [radius > RADIUS, radius / 2 > RADIUS])


def test_a_sites_folders_pair_by_name_and_then_by_subfolder(screening):
    for name in ("Ann/OD.JPG", "Bob/od.jpg", "Bob/=1+1.jpg", "Test/Cy/x.1.png", "Cy2/unlabelled.jpg", ".old/x.1.jpg"):
        save(f"pictures/{name}", PICTURE)
    for name in ("ann/od.png", "Bob/OD.png", "=1+1_mask.PNG", "x.1.tif"):
        save(f"pictures/masks/{name}", MASK)
    rows = rows_of(screening, "pictures", "pictures/masks", "--patient-folders")
    masks = {name: row.mask and row.mask.as_posix().partition("masks/")[2] for name, row in rows.items()}
    assert masks == {
        "OD": "ann/od.png",
        "od": "Bob/OD.png",
        "=1+1": "=1+1_mask.PNG",
        "x.1": "x.1.tif",
        "unlabelled": None,
    }
    assert rows["od"].patient == rows["=1+1"].patient != rows["OD"].patient
    assert [name for name, row in rows.items() if row.split == "test"] == ["x.1"]
    with pytest.raises(UsageError, match="exists already"):
        rows_of(screening, "pictures", "pictures/masks")


def test_dicom_files_keep_a_patient_together_and_no_cell_is_a_formula(screening):
    Path("=pictures").mkdir()
    for name, patient in (("1.2.3", "Doe-1"), ("1.2.4", "Doe-1"), ("1.2.5", "Roe-2")):
        dataset = Dataset()
        dataset.file_meta = FileMetaDataset()
        dataset.SOPClassUID, dataset.SOPInstanceUID = OphthalmicPhotography8BitImageStorage, generate_uid()
        dataset.PatientID, dataset.Modality = patient, "OP"
        dataset.set_pixel_data(PICTURE, "RGB", 8)
        dataset.save_as(f"=pictures/{name}", enforce_file_format=True)
        save(f"masks/{name}.png", MASK)
    screening("manifest", "=pictures", "masks", "--out", "data.csv")
    first, second, third = read_manifests([Path("data.csv")])
    assert first.patient == second.patient != third.patient
    assert third.mask.name == "1.2.5.png"
    assert "Doe" not in Path("data.csv").read_text()
    assert Path("data.csv").read_text().count("\n./=pictures/") == 3


def test_every_problem_is_listed_and_nothing_is_written(screening, tmp_path):
    for name in ("a/twin", "b/twin", "double", "coded", "small"):
        save(f"pictures/{name}.jpg", PICTURE)
    masks = {"twin": MASK, "orphan": MASK, "double": MASK, "double_mask": MASK, "coded": MASK // 127, "small": MASK[1:]}
    for name, mask in masks.items():
        save(f"masks/{name}.png", mask)
    with pytest.raises(ListingError) as error:
        screening("manifest", "pictures", "masks", "--out", "data.csv")
    assert {path.stem for path, _ in error.value.problems} == set(masks) - {"double"}
    assert "orphan" not in str(error.value)
    assert {path.name for path in tmp_path.iterdir()} == {"pictures", "masks"}


def test_other_levels_are_converted_only_when_named(screening):
    save("pictures/a.jpg", PICTURE)
    Path("masks").mkdir()
    indexed = Image.fromarray(2 - MASK // 127)
    indexed.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
    indexed.save("masks/a.png")
    for wrong in ((), ("--levels", "3,1,0"), ("--levels", "1,2,0")):
        with pytest.raises(ListingError):
            rows_of(screening, "pictures", "masks", *wrong)
    assert screening("manifest", "pictures", "masks", "--levels", "1,1,0", "--out", "x.csv").exit_code == 2
    assert np.array_equal(Image.open(rows_of(screening, "pictures", "masks", "--levels", "2,1,0")["a"].mask), MASK)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 255), min_size=3, max_size=3, unique=True))
def test_any_three_levels_give_the_same_mask(tmp_path_factory, levels):
    path = tmp_path_factory.mktemp("levels") / "mask.png"
    save(path, np.array(levels, np.uint8)[MASK // 127])
    assert np.array_equal(relevelled(path, tuple(levels)), MASK)
