import struct
import zlib
from functools import cache

import imagecodecs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import uid
from pydicom.encaps import generate_frames

from screening.errors import SkippedImageError, UnreadableImageError
from screening.imaging.decode import geometry, limits, photographs_of, read_dataset, read_photographs
from tests.imaging.decode.encodings import (
    ENCODINGS,
    baseline,
    compressed,
    dataset,
    deep,
    file_of,
    jpeg,
    saved,
    small,
)

END = b"\xff\xd9"
JUNK = np.random.default_rng(0).integers(0, 255, 90_000, np.uint8).tobytes()
COMPRESSED = [
    "JPEG baseline",
    "JPEG baseline 4:4:4",
    "bare RGB JPEG",
    "JPEG with restarts",
    "JPEG progressive",
    "JPEG extended 12 bit",
    "JPEG lossless",
    "JPEG lossless 16 bit",
    "JPEG-LS by plane",
    "JPEG-LS by sample",
    "JPEG 2000 reversible",
    "JPEG 2000 irreversible",
    "HTJ2K",
    "RLE",
]


@cache
def stream_of(name):
    return next(generate_frames(ENCODINGS[name](small()).PixelData, number_of_frames=1))


def holding(name, stream):
    return compressed(small(), uid.RLELossless if name == "RLE" else uid.JPEGBaseline8Bit, stream)


@pytest.mark.parametrize("name", COMPRESSED)
@pytest.mark.parametrize("ending", [b"", END, b"\0", bytes(50_000), bytes(50_000) + END, b" " * 50_002, JUNK], ids=len)
def test_a_truncated_stream_is_an_error_however_it_is_closed(name, ending):
    stream = stream_of(name)
    assert photographs_of(holding(name, stream))
    for share in (0.02, 0.15, 0.3, 0.45, 0.6, 0.75, 0.9, 0.97):
        with pytest.raises(UnreadableImageError, match=r"truncated|damaged"):
            photographs_of(holding(name, stream[: int(share * len(stream))] + ending))


@pytest.mark.parametrize("name", [name for name in COMPRESSED if name != "RLE"])
@pytest.mark.parametrize("ending", [b"", b"\0", bytes(4000), b"\xff" * 7, b"\xff\xff" + END, bytes(300) + END], ids=len)
def test_a_whole_stream_needs_no_end_marker_and_may_be_padded(name, ending):
    stream = stream_of(name)
    (whole,) = photographs_of(holding(name, stream))
    assert np.array_equal(photographs_of(holding(name, stream[: stream.rindex(END)] + ending))[0].pixels, whole.pixels)


def test_a_black_margin_that_is_coded_as_a_run_of_zeros_is_not_taken_for_padding():
    streams = [jpeg(np.pad(small(), [(0, rows), (0, 0), (0, 0)]), optimize=True) for rows in range(800, 1100, 16)]
    runs = [stream for stream in streams if stream.endswith(bytes(50) + END)] or [
        stream[:-3] + b"\0" + END for stream in streams if stream[:-3].endswith(bytes(50))
    ]
    assert runs
    for stream in runs:
        assert read_photographs(stream)[0].stored_size == read_photographs(stream[:-2])[0].stored_size


def test_truncation_is_seen_when_the_decoder_also_shrinks():
    stream = jpeg(np.tile(small(), (12, 10, 1)), quality=50)
    with pytest.raises(UnreadableImageError, match="truncated"):
        read_photographs(stream[: len(stream) * 6 // 10] + END)


@pytest.mark.parametrize(("name", "marker"), [("JPEG with restarts", b"\xff\xd4"), ("JPEG progressive", b"\xff\xda")])
def test_a_jpeg_cut_exactly_at_a_marker(name, marker):
    stream = stream_of(name)
    with pytest.raises(UnreadableImageError, match="truncated"):
        read_photographs(stream[: stream.rindex(marker)] + END)


@pytest.mark.parametrize("name", ["JPEG baseline", "JPEG with restarts"])
def test_a_jpeg_that_lost_its_middle(name):
    stream = stream_of(name)
    with pytest.raises(UnreadableImageError, match="missing"):
        read_photographs(stream[: len(stream) // 3] + stream[len(stream) // 2 :])


@pytest.mark.parametrize("name", ["JPEG 2000 reversible", "JPEG 2000 irreversible", "HTJ2K"])
@pytest.mark.parametrize("length_is_stated", [True, False])
def test_jpeg_2000_that_is_cut_only_in_the_level_that_is_left_out(name, length_is_stated, monkeypatch):
    monkeypatch.setattr(geometry, "SHORT_SIDE", 64)
    stream = stream_of(name)
    if not length_is_stated:
        at = stream.index(b"\xff\x90\x00\x0a") + 6
        stream = stream[:at] + bytes(4) + stream[at + 4 :]
    assert len(photographs_of(holding(name, stream))[0].pixels) == 72
    for share in (0.3, 0.7, 0.95):
        with pytest.raises(UnreadableImageError):
            photographs_of(holding(name, stream[: int(share * len(stream))] + END))


def test_jpeg_2000_that_lacks_its_last_tile():
    stream = saved(small(), "JPEG2000", no_jp2=True, tile_size=(64, 64))
    assert np.array_equal(photographs_of(holding("", stream))[0].pixels, small())
    with pytest.raises(UnreadableImageError, match="truncated"):
        photographs_of(holding("", stream[: stream.rindex(b"\xff\x90\x00\x0a")] + END))


@pytest.mark.parametrize("options", [{}, {"restart_marker_rows": 1}])
def test_a_whole_jpeg_with_a_grey_corner_is_not_taken_for_truncated(options):
    pixels = small().copy()
    pixels[-48:] = 128
    assert (read_photographs(jpeg(pixels, **options))[0].pixels[-1] == 128).all()


def test_an_exif_thumbnail_and_trailing_bytes_confuse_nothing():
    stream = jpeg(small(), comment=jpeg(small()[:16, :16].copy())) + b"trailer" + jpeg(small()[:32].copy())
    assert read_photographs(stream)[0].stored_size == (168, 144)
    with pytest.raises(UnreadableImageError, match="truncated"):
        read_photographs(stream[:4000])


@cache
def files():
    names = ["explicit little endian", "deflated", "JPEG baseline", "JPEG-LS by line", "JPEG 2000 reversible"]
    tiny = np.ascontiguousarray(small()[::4, ::4])
    ordinary = [jpeg(tiny), saved(tiny, "PNG"), saved(tiny, "TIFF"), saved(tiny, "TIFF", compression="tiff_lzw")]
    return [*(file_of(ENCODINGS[name](tiny)) for name in names), *ordinary, imagecodecs.png_encode(deep(tiny, 16))]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("which", range(10))
def test_a_file_cut_anywhere_is_unreadable_and_never_skipped(which):
    """The last 12 bytes may be a trailer, whose loss costs no pixel."""
    data = files()[which]
    for length in [*range(260), *range(260, len(data) - 12, 37)]:
        with pytest.raises(UnreadableImageError):
            read_photographs(data[:length])


@settings(max_examples=300)
@pytest.mark.filterwarnings("ignore")
@given(st.integers(0, 9), st.lists(st.tuples(st.integers(0, 700), st.integers(0, 255)), min_size=1, max_size=4))
def test_damaged_bytes_give_a_picture_or_one_of_our_errors(which, changes):
    data = bytearray(files()[which])
    for place, value in changes:
        data[place] = value
    try:
        pixels = read_photographs(bytes(data))[0].pixels
    except (UnreadableImageError, SkippedImageError) as error:
        assert "TEST-0001" not in str(error)
    else:
        assert (pixels.dtype, pixels.shape[2]) == (np.uint8, 3)


def test_a_png_whose_data_ends_neatly_but_early():
    data = bytearray(saved(small()[:100].copy(), "PNG"))
    data[20:24] = struct.pack(">I", 144)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(UnreadableImageError, match="truncated"):
        read_photographs(bytes(data))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (lambda p: dataset(p, data=p.tobytes()[:-2]), "truncated"),
        (lambda p: dataset(p, data=b""), "no pixel data"),
        (lambda p: dataset(p, Columns=160), "longer than its header"),
        (lambda p: dataset(p, Columns=167), "longer than its header"),
        (lambda p: dataset(p, Rows=100), "longer than its header"),
        (lambda p: dataset(p, data=np.pad(p.reshape(144, -1), [(0, 0), (0, 1)]).tobytes()), "longer than its header"),
        (lambda p: dataset(p.astype(np.uint32)), "8 or 16-bit"),
        (lambda p: dataset(p, SamplesPerPixel=4), "4 samples"),
        (lambda p: dataset(p[:, 40:120], PixelSpacing=[1, 1000]), "shape"),
        (lambda p: baseline(p, jpeg(p), Rows=200), "size of the compressed picture"),
        (lambda p: compressed(p, uid.JPEG2000, stream_of("JPEG 2000 reversible")[::-1]), "scrambled"),
        (lambda p: compressed(p, uid.JPEG2000MC, b"something else"), "not supported .JPEG 2000 Part 2"),
    ],
)
def test_the_error_names_its_cause(source, cause):
    with pytest.raises(UnreadableImageError, match=cause):
        read_photographs(file_of(source(small())))


def test_errors_do_not_name_the_file(tmp_path):
    for name, content, cause in [
        ("empty", b"", "empty"),
        ("text", b"hello", "not DICOM, JPEG"),
        ("no", None, "No such"),
    ]:
        path = tmp_path / f"Patient_{name}.jpg"
        if content is not None:
            path.write_bytes(content)
        with pytest.raises(UnreadableImageError, match=cause) as caught:
            read_photographs(path)
        assert "Patient" not in str(caught.value)
    with pytest.raises(UnreadableImageError, match="not DICOM"):
        read_dataset(jpeg(small()))


def test_a_huge_picture_is_refused_by_its_stated_size():
    """None of these holds the pixels that it claims, so a refusal for size can only come before decoding."""
    size = struct.pack(">HH", 144, 168)
    png = bytearray(saved(small(), "PNG"))
    png[16:24] = struct.pack(">II", 9000, 9000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    tiff = saved(small(), "TIFF")
    for length in (168, 144):
        tiff = tiff.replace(struct.pack("<HII", 4, 1, length), struct.pack("<HII", 4, 1, 9000), 1)
    huge_j2k = stream_of("HTJ2K").replace(struct.pack(">II", 168, 144), struct.pack(">II", 9000, 9000))
    for data in (
        jpeg(small()).replace(size, struct.pack(">HH", 9000, 9000), 1),
        file_of(holding("", stream_of("JPEG-LS by sample").replace(size, struct.pack(">HH", 9000, 9000), 1))),
        file_of(holding("", huge_j2k)),
        file_of(dataset(small(), Rows=9000, Columns=9000)),
        bytes(png),
        tiff,
    ):
        with pytest.raises(UnreadableImageError, match="9000 by 9000 pixels, over the limit of 64 megapixels"):
            read_photographs(data)


def test_a_deflate_bomb_and_a_huge_file_are_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "MAX_BYTES", 1_000_000)
    blank = np.zeros((1000, 1000, 3), np.uint8)
    bomb = file_of(dataset(blank, uid.DeflatedExplicitVRLittleEndian))
    assert len(bomb) < 10_000
    (tmp_path / "large").write_bytes(file_of(dataset(blank)))
    for source in (bomb, tmp_path / "large"):
        with pytest.raises(UnreadableImageError, match="limit of 1 MB"):
            read_photographs(source)
