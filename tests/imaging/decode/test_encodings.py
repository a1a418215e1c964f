import subprocess
import sys
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread, uid
from pydicom.data import get_testdata_file
from pydicom.pixels import apply_color_lut

from screening.errors import SkippedImageError, UnreadableImageError
from screening.imaging.decode import geometry, photographs_of, read_photographs
from screening.imaging.decode.pixel_data import frames_of
from tests.imaging.decode.encodings import (
    ENCODINGS,
    EXACT,
    baseline,
    compressed,
    dataset,
    dcmtk,
    deep,
    file_of,
    j2k,
    jpeg,
    saved,
    small,
    with_segment,
)
from tests.support.needs import data_folder


def error(photograph, original):
    assert photograph.pixels.shape == original.shape
    assert photograph.pixels.dtype == np.uint8
    assert photograph.pixels.flags.c_contiguous
    return np.abs(photograph.pixels.astype(int) - original).mean()


@pytest.mark.parametrize("name", ENCODINGS)
def test_every_encoding_gives_the_same_picture(name):
    (photograph,) = read_photographs(file_of(ENCODINGS[name](small())))
    assert error(photograph, small()) <= (0 if name in EXACT else 2.5)
    assert photograph.stored_size == (168, 144)


@pytest.mark.parametrize("name", [name for name in ENCODINGS if "labelled" in name or "bare" in name])
def test_a_mislabelled_picture_without_a_black_surround_keeps_its_colours(name):
    disc = np.ascontiguousarray(small()[40:96, 16:72])
    assert error(read_photographs(file_of(ENCODINGS[name](disc)))[0], disc) < 3


def test_a_dark_photograph_with_almost_no_blue_is_colour():
    dark = (small() * [0.5, 0.4, 0.01]).astype(np.uint8)
    assert error(photographs_of(dataset(dark))[0], dark) == 0


def test_a_bluish_picture_that_is_rgb_as_labelled_is_not_turned_orange():
    bluish = (small()[..., 1:2] // 4 + np.array([100, 110, 140])).astype(np.uint8)
    assert error(photographs_of(dataset(bluish))[0], bluish) == 0


def test_a_bright_photograph_beside_a_grey_panel_is_colour():
    bright = small() | np.array([255, 0, 0], np.uint8)
    bright[:, :40] = 90
    assert error(photographs_of(dataset(bright))[0], bright) == 0


FILES = {
    "JPEG": lambda p: jpeg(p, subsampling=0),
    "JPEG with a damaged EXIF block": lambda p: with_segment(jpeg(p, subsampling=0), 0xE1, b"Exif\0\0nonsense"),
    "PNG": lambda p: saved(p, "PNG"),
    "PNG with alpha": lambda p: saved(np.dstack([p, np.full(p.shape[:2], 255, np.uint8)]), "PNG"),
    "PNG 16 bit": lambda p: imagecodecs.png_encode(deep(p, 16)),
    "PNG 12 bit in 16": lambda p: imagecodecs.png_encode(deep(p, 12)),
    "TIFF": lambda p: saved(p, "TIFF"),
    "TIFF LZW": lambda p: saved(p, "TIFF", compression="tiff_lzw"),
    "TIFF JPEG": lambda p: saved(p, "TIFF", compression="jpeg", quality=95),
    "TIFF 12 bit in 16": lambda p: cv2.imencode(".tif", deep(p, 12)[..., ::-1])[1].tobytes(),
}


@pytest.mark.parametrize("name", FILES)
def test_ordinary_files_are_told_by_content(name, tmp_path):
    path = tmp_path / "misnamed.dcm"
    path.write_bytes(FILES[name](small()))
    assert error(read_photographs(path)[0], small()) <= (2 if "JPEG" in name else 0)


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_a_file_with_a_palette(kind, tmp_path):
    image = Image.fromarray(small()).quantize()
    image.save(tmp_path / "picture", kind)
    assert error(read_photographs(tmp_path / "picture")[0], np.asarray(image.convert("RGB"))) == 0


@pytest.mark.parametrize("start", [132, None])
def test_dicom_without_its_preamble_or_file_header(start):
    data = file_of(dataset(small(), uid.ImplicitVRLittleEndian))
    assert error(read_photographs(data[start or data.index(b"\x08\x00\x16\x00") :])[0], small()) == 0


@pytest.mark.parametrize(
    "keyword",
    [
        "SOPClassUID",
        "NumberOfFrames",
        "SamplesPerPixel",
        "PhotometricInterpretation",
        "PlanarConfiguration",
        "BitsAllocated",
        "BitsStored",
        "HighBit",
        "PixelRepresentation",
    ],
)
def test_a_missing_or_empty_tag_is_tolerated(keyword):
    for source in (dataset(small()), baseline(small(), jpeg(small()))):
        source[keyword].value = None
        assert error(read_photographs(file_of(source))[0], small()) < 2.5
        del source[keyword]
        assert error(read_photographs(file_of(source))[0], small()) < 2.5


def test_only_a_compressed_picture_can_do_without_its_size():
    assert photographs_of(baseline(small(), jpeg(small()), Rows=None, Columns=None))[0].stored_size == (168, 144)
    with pytest.raises(UnreadableImageError, match="width or height"):
        photographs_of(dataset(small(), Rows=None))


def native_frames(*frames):
    return dataset(frames[0], data=np.stack(frames).tobytes(), NumberOfFrames=len(frames))


def jpeg_frames(*frames):
    return compressed(frames[0], uid.JPEGBaseline8Bit, *map(jpeg, frames), fragments=3)


def j2k_frames(*frames):
    streams = [j2k(frame, "YBR_RCT").PixelData[16:] for frame in frames]
    return compressed(frames[0], uid.JPEG2000, *streams, fragments=2)


def rle_frames(*frames):
    return dcmtk(native_frames(*frames), "dcmcrle")


@pytest.mark.parametrize("encode", [native_frames, jpeg_frames, j2k_frames, rle_frames])
def test_each_frame_is_a_photograph_and_none_may_be_missing(encode):
    frames = small(), small()[::-1].copy(), small()[:, ::-1].copy()
    source = encode(*frames)
    for stated in (3, None):
        source.NumberOfFrames = stated
        photographs = read_photographs(file_of(source))
        assert [photograph.frame for photograph in photographs] == [1, 2, 3]
        assert max(map(error, photographs, frames)) < 2.5
    source.NumberOfFrames = 4
    with pytest.raises(UnreadableImageError, match="truncated"):
        photographs_of(source)


def test_a_grey_frame_among_colour_ones_is_left_out():
    grey = np.repeat(small()[..., 1:2], 3, axis=2)
    assert [photograph.frame for photograph in photographs_of(native_frames(grey, small()))] == [2]


@pytest.mark.parametrize("encode", [native_frames, jpeg_frames])
def test_nine_colour_frames_are_an_error_and_a_grey_stack_is_skipped(encode):
    grey = np.repeat(small()[..., 1:2], 3, axis=2)
    assert len(photographs_of(encode(*[small()] * 8))) == 8
    with pytest.raises(UnreadableImageError, match="limit of 8 frames"):
        photographs_of(encode(*[grey] * 8, small()))
    with pytest.raises(SkippedImageError, match="grey"):
        photographs_of(encode(*[grey] * 20))


def test_frames_without_end_markers_are_told_apart():
    frames = small(), small()[::-1].copy()
    source = compressed(small(), uid.JPEGBaseline8Bit, *(jpeg(frame)[:-2] for frame in frames))
    assert max(map(error, photographs_of(source), frames)) < 2.5


@pytest.mark.parametrize("name", ["explicit little endian", "JPEG baseline", "JPEG 2000 reversible"])
def test_a_viewer_gets_the_full_size(name, monkeypatch):
    monkeypatch.setattr(geometry, "SHORT_SIDE", 64)
    source = ENCODINGS[name](small())
    assert len(photographs_of(source)[0].pixels) == 72
    (photograph,) = photographs_of(source, full_size=True)
    assert error(photograph, small()) < 2.5
    assert np.array_equal(photograph.to_stored, np.eye(2, 3))


def test_each_colour_page_of_a_tiff_is_a_photograph():
    second = small()[:100].copy()
    pages = [Image.fromarray(second[..., 1]), Image.fromarray(second)]
    photographs = read_photographs(saved(small(), "TIFF", save_all=True, append_images=pages))
    assert list(map(error, photographs, [small(), second])) == [0, 0]


@pytest.mark.parametrize(
    "name",
    [
        *(f"SC_rgb_dcmtk_+eb+{kind}" for kind in ("cr", "cy+n1", "cy+n2", "cy+np", "cy+s2", "cy+s4")),
        *("SC_jpeg_no_color_transform", "SC_jpeg_no_color_transform_2", "SC_rgb_jpeg", "SC_rgb_jpeg_app14_dcmd"),
        *("SC_rgb_jpeg_dcmtk", "SC_rgb_jpeg_lossy_gdcm", "SC_rgb_small_odd_jpeg", "SC_rgb_jls_lossy_line"),
        *("SC_rgb_jls_lossy_sample", "SC_rgb_gdcm_KY", "SC_rgb_rle", "SC_rgb_rle_2frame", "SC_rgb_rle_16bit_2frame"),
        *("SC_rgb_jpeg_dcmd", "SC_rgb_small_odd", "SC_rgb_small_odd_big_endian", "SC_ybr_full_422_uncompressed"),
        *("ExplVR_BigEnd", "examples_palette", "examples_rgb_color", "examples_jpeg2k", "GDCMJ2K_TextGBR"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_other_writers_files_agree_with_pydicom(name):
    source = dcmread(get_testdata_file(f"{name}.dcm", download=False))
    expected = source.pixel_array
    if source.PhotometricInterpretation == "PALETTE COLOR":
        expected = apply_color_lut(expected, source)
    expected = expected.reshape(-1, source.Rows, source.Columns, 3) / (257 if expected.itemsize == 2 else 1)
    decoded = np.stack([frame.pixels for frame in frames_of(source)])
    assert np.abs(decoded - expected).mean() < 1


def test_lossless_jpeg_from_gdcm():
    jpeg_file, rle_file = (Path(get_testdata_file(f"SC_rgb_{n}.dcm", download=False)) for n in ("jpeg_gdcm", "rle"))
    assert error(read_photographs(jpeg_file)[0], read_photographs(rle_file)[0].pixels) == 0


def test_real_samples():
    folder = data_folder() / "dicom"
    (fundus,) = read_photographs(folder / "fundus_secondary_capture_j2k.dcm")
    assert (fundus.stored_size, fundus.eye) == ((2226, 1868), None)
    assert fundus.pixels.mean(axis=(0, 1)) == pytest.approx([93, 31, 1], abs=1.5)
    (seascape,) = read_photographs(folder / "not_a_fundus_htj2k.dcm")
    assert error(seascape, dcmread(folder / "not_a_fundus_htj2k.dcm").pixel_array) == 0
    with pytest.raises(SkippedImageError, match="infrared"):
        read_photographs(folder / "infrared_op.dcm")


def test_decoding_and_reporting_import_no_torch():
    modules = "screening.imaging.decode, screening.report.study, screening.pacs.objects"
    code = f"import sys, {modules}; print('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "False\n"
