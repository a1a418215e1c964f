import csv

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from screening.errors import UsageError
from screening.training.manifest import read_manifests, with_splits


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manifests")
    (folder / "eyes").mkdir()
    for number in range(20):
        (folder / "eyes" / f"{number}.jpg").touch()
    return folder


def read(folder, text, encoding="utf-8"):
    (folder / "data.csv").write_bytes(text.encode(encoding))
    return read_manifests([folder / "data.csv"])


@pytest.mark.parametrize(
    "text",
    [
        "image,eye,glaucoma,vcdr,split\neyes/1.jpg,R,1,0.65,val\n",
        "\ufeffImage;Eye;Glaucoma;vCDR;Split\r\neyes\\1.jpg;od;TRUE;0,65;Validation\r\n;;;;\r\n",
        "Clinic export, spring\n\nnote\timage\teye\tglaucoma\tvcdr\tsplit\n\nseen\t eyes/1.jpg \tright\tyes\t.65\tVAL",
        '"image", "eye", "glaucoma", "vcdr", "split",\n"eyes/1.jpg", "r", "1.0", "0,65", "val",\n',
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(folder, text):
    (row,) = read(folder, text)
    assert (row.image, row.eye, row.glaucoma, row.vcdr, row.split) == (folder / "eyes/1.jpg", "R", True, 0.65, "val")


@given(st.text(st.characters(categories=["L", "N", "P", "Zs"]), min_size=1), st.sampled_from(",;\t"))
def test_any_patient_survives_any_separator(folder, patient, delimiter):
    with (folder / "data.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([("patient", "image"), (patient, "eyes/1.jpg")])
    assert read_manifests([folder / "data.csv"])[0].patient == (patient.strip() or None)


def test_every_problem_is_listed_by_line_without_names(folder):
    with pytest.raises(UsageError) as error:
        read(folder, "image,vcdr,glaucoma\neyes/Surname.jpg,,\neyes/1.jpg,65,\neyes/2.jpg,,maybe\n,0.3,\n")
    for problem in ("line 2: the file in `image`", "line 3: `vcdr`", "line 4: `glaucoma`", "line 5: `image`"):
        assert problem in str(error.value)
    assert "Surname" not in str(error.value)


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        ("file,vcdr\neyes/1.jpg,0.3\n", "utf-8", "no `image` column"),
        ("image,vcdr\neyes/1.jpg,0,3\n", "utf-8", "more cells"),
        ("image,vcdr,VCDR\neyes/1.jpg,0.3,0.4\n", "utf-8", "twice"),
        ("image;disc_x\neyes/1.jpg;1,234\n", "utf-8", "thousands or decimals"),
        ("image\n", "utf-8", "no pictures"),
        ("image\neyes/1.jpg\n", "utf-16", "UTF-8"),
    ],
)
def test_unclear_files_are_refused(folder, text, encoding, message):
    with pytest.raises(UsageError, match=message):
        read(folder, text, encoding)


@given(st.integers(0, 1000))
def test_splits_keep_a_patient_together(folder, seed):
    rows = with_splits(read(folder, "image,patient\n" + "".join(f"eyes/{n}.jpg,p{n // 2}\n" for n in range(20))), seed)
    assert len({(row.patient, row.split) for row in rows}) == 10
    assert [row.split for row in rows].count("val") == 4


def test_a_test_patient_is_never_trained_on(folder):
    rows = with_splits(read(folder, "image,patient,split\neyes/1.jpg,a,test\neyes/2.jpg,a,\n"), 0)
    assert [row.split for row in rows] == ["test", "test"]
    with pytest.raises(UsageError, match="more than one split"):
        with_splits(read(folder, "image,patient,split\neyes/1.jpg,a,test\neyes/2.jpg,a,train\n"), 0)


def test_a_clinics_headers_and_words_are_understood_and_the_rest_named(folder, caplog):
    book = Workbook()
    book.active.append(["Image", "Patient ID", "Eye", "Diagnosis", "Seen by"])
    for cells in (
        ["eyes/1.jpg", 7, "RE", "POAG"],
        ["eyes/2.jpg", 7, "LE", "normal"],
        ["eyes/3.jpg", 8, "OS", "suspect"],
    ):
        book.active.append(cells)
    book.save(folder / "data.xlsx")
    found = [(row.patient, row.eye, row.glaucoma) for row in read_manifests([folder / "data.xlsx"])]
    assert found == [("7", "R", True), ("7", "L", False), ("8", "L", None)]
    assert "Seen by" in caplog.text


def test_many_missing_files_give_a_short_message(folder):
    with pytest.raises(UsageError, match="1,980 more") as error:
        read(folder, "image\n" + "".join(f"gone/{number}.jpg\n" for number in range(2000)))
    assert str(error.value).count("\n") == 21


def test_a_columns_own_name_comes_before_a_clinics(folder):
    (row,) = read(folder, "image,MRN,patient,diagnosis,glaucoma\neyes/1.jpg,7,a,cataract,0\n")
    assert (row.patient, row.glaucoma) == ("a", False)
