"""Every way in which the tests store a picture. Each function takes 8-bit RGB and returns a dataset."""

import struct
import subprocess
from functools import cache, partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import imagecodecs
import jpeg_ls
import numpy as np
import openjpeg
import skimage.data
from PIL import Image
from pydicom import Dataset, FileMetaDataset, dcmread, dcmwrite, uid
from pydicom.datadict import dictionary_VR
from pydicom.encaps import encapsulate

from tests.support.needs import program


@cache
def retina():
    """scikit-image's CC0 photograph, cut so that it is neither square nor symmetric."""
    return np.ascontiguousarray(skimage.data.retina()[105:1305, :1400])


@cache
def small():
    return np.asarray(Image.fromarray(retina()).resize((168, 144), Image.Resampling.BOX))


def ybr(pixels):
    return np.asarray(Image.fromarray(pixels).convert("YCbCr"))


def deep(pixels, bits):
    return np.round(pixels * np.float32((2**bits - 1) / 255)).astype(np.uint16)


def dataset(pixels, syntax=uid.ExplicitVRLittleEndian, data=None, **attributes):
    """An attribute given as None is left out."""
    result = Dataset()
    result.file_meta = FileMetaDataset()
    result.file_meta.TransferSyntaxUID = syntax
    bits = attributes.get("BitsStored") or 8 * pixels.itemsize
    header = {
        "SOPClassUID": uid.OphthalmicPhotography8BitImageStorage,
        "SOPInstanceUID": "2.25.3",
        "SeriesInstanceUID": "2.25.2",
        "StudyInstanceUID": "2.25.1",
        "PatientName": "Test^Patient",
        "PatientID": "TEST-0001",
        "Rows": pixels.shape[0],
        "Columns": pixels.shape[1],
        "NumberOfFrames": 1,
        "SamplesPerPixel": 3,
        "PhotometricInterpretation": "RGB",
        "PlanarConfiguration": 0,
        "BitsAllocated": 8 * pixels.itemsize,
        "BitsStored": bits,
        "HighBit": bits - 1,
        "PixelRepresentation": 0,
    } | attributes
    result.update({keyword: value for keyword, value in header.items() if value is not None})
    result.add_new("PixelData", "OB" if pixels.itemsize == 1 else "OW", pixels.tobytes() if data is None else data)
    return result


def compressed(pixels, syntax, *streams, fragments=1, **attributes):
    data = encapsulate(list(streams), fragments_per_frame=fragments, has_bot=False)
    result = dataset(pixels, syntax, data, **{"NumberOfFrames": len(streams)} | attributes)
    result["PixelData"].VR, result["PixelData"].is_undefined_length = "OB", True
    return result


def file_of(source):
    source.preamble = bytes(128)
    buffer = BytesIO()
    dcmwrite(buffer, source)
    return buffer.getvalue()


def with_bytes(source, **values):
    """An explicit little endian file with short values that pydicom would not write."""
    for keyword in values:
        source.add_new(keyword, dictionary_VR(keyword), None)
    data = file_of(source)
    for keyword, value in values.items():
        head = struct.pack("<HH2s", *divmod(source[keyword].tag, 0x10000), dictionary_VR(keyword).encode())
        padded = value + b" " * (len(value) % 2)
        data = data.replace(head + b"\0\0", head + struct.pack("<H", len(padded)) + padded, 1)
    return data


def saved(pixels, kind, **options):
    buffer = BytesIO()
    Image.fromarray(pixels).save(buffer, kind, **options)
    return buffer.getvalue()


def jpeg(pixels, **options):
    return saved(pixels, "JPEG", **{"quality": 95} | options)


def without_markers(stream):
    """Drop the JFIF or Adobe segment, and the component names that would give RGB away."""
    stream = stream[:2] + stream[4 + int.from_bytes(stream[4:6]) :]
    stream = stream.replace(b"R\x11\x00G\x11\x00B", b"\x01\x11\x00\x02\x11\x00\x03", 1)
    return stream.replace(b"\x03R\x00G\x00B", b"\x03\x01\x00\x02\x00\x03", 1)


def with_segment(stream, marker, body):
    return stream[:2] + struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body + stream[2:]


def with_adobe(stream, transform):
    return with_segment(stream, 0xEE, b"Adobe\x00\x64\x00\x00\x00\x00" + bytes([transform]))


def height_last(pixels):
    """A JPEG that gives its height in a DNL segment."""
    height, width = (length.to_bytes(2) for length in pixels.shape[:2])
    return jpeg(pixels).replace(height + width, bytes(2) + width, 1)[:-2] + b"\xff\xdc\x00\x04" + height + b"\xff\xd9"


def without_tables(stream):
    """A JPEG that relies on the standard's Huffman tables, as a video grabber's does."""
    return stream[: stream.index(b"\xff\xc4")] + stream[stream.index(b"\xff\xda") :]


def unwrapped(source, cut):
    """Drop the empty offset table (8 bytes) or all items (16) from before a single stream."""
    result = dataset(small(), source.file_meta.TransferSyntaxUID, source.PixelData[cut:])
    result.Rows, result.Columns, result.PhotometricInterpretation = source.Rows, source.Columns, "YBR_FULL_422"
    return result


def pillow_j2k(pixels, **options):
    return compressed(pixels, uid.JPEG2000, saved(pixels, "JPEG2000", no_jp2=True, **options))


def signed_j2k(samples):
    stream = imagecodecs.jpeg2k_encode(samples.astype(np.int8), codecformat="j2k")
    return compressed(samples.astype(np.uint8), uid.JPEG2000, stream, PixelRepresentation=1)


def baseline(pixels, stream, label="YBR_FULL_422", **attributes):
    return compressed(pixels, uid.JPEGBaseline8Bit, stream, PhotometricInterpretation=label, **attributes)


def dcmtk(source, tool, *options):
    """Compress with an encoder that shares no code with the decoders."""
    with TemporaryDirectory() as folder:
        before, after = Path(folder, "before"), Path(folder, "after")
        before.write_bytes(file_of(source))
        subprocess.run([program(tool), "-q", *options, before, after], check=True, timeout=120)
        return dcmread(after)


def relabelled(source, label):
    source.PhotometricInterpretation = label
    return source


def ybr_422(pixels):
    pairs = ybr(pixels).reshape(-1, 2, 3)
    data = np.column_stack([pairs[:, :, 0], pairs[:, :, 1:].mean(axis=1).round().astype(np.uint8)])
    return dataset(pixels, data=data.tobytes(), PhotometricInterpretation="YBR_FULL_422")


def big_endian_words(pixels):
    """8-bit samples in 16-bit words, so that each pair is swapped."""
    result = dataset(pixels, uid.ExplicitVRBigEndian, np.frombuffer(pixels, np.uint16).byteswap().tobytes())
    result["PixelData"].VR = "OW"
    return result


def big_endian_16(pixels):
    # With an empty low byte, a missed swap cannot pass unseen.
    samples = pixels.astype(np.uint16) << 8
    return dataset(samples, uid.ExplicitVRBigEndian, samples.astype(">u2").tobytes())


def j2k(pixels, label, bits=8, transform=True, **options):
    stream = openjpeg.encode(pixels, bits, photometric_interpretation=1, use_mct=transform, **options)
    return compressed(pixels, uid.JPEG2000, stream, PhotometricInterpretation=label, BitsStored=bits)


def jls(pixels, interleave, **options):
    planes = np.ascontiguousarray(pixels.transpose(2, 0, 1)) if interleave == 0 else pixels
    stream = bytes(jpeg_ls.encode_array(planes, interleave_mode=interleave, **options))
    return compressed(pixels, uid.JPEGLSNearLossless, stream)


def lossless(pixels, **options):
    return imagecodecs.jpeg8_encode(pixels, lossless=True, predictor=1, **options)


full = partial(jpeg, subsampling=0)
true_rgb = partial(jpeg, subsampling=0, keep_rgb=True)

EXACT = {
    "explicit little endian": dataset,
    "implicit little endian": lambda p: dataset(p, uid.ImplicitVRLittleEndian),
    "big endian": lambda p: dataset(p, uid.ExplicitVRBigEndian),
    "big endian in words": big_endian_words,
    "deflated": lambda p: dataset(p, uid.DeflatedExplicitVRLittleEndian),
    "planar": lambda p: dataset(p, data=p.transpose(2, 0, 1).tobytes(), PlanarConfiguration=1),
    "RGB labelled YBR_FULL": lambda p: dataset(p, PhotometricInterpretation="YBR_FULL"),
    "RGB labelled YBR_FULL_422": lambda p: dataset(p, PhotometricInterpretation="YBR_FULL_422"),
    "RGB labelled as JPEG 2000's YBR_ICT": lambda p: dataset(p, PhotometricInterpretation="YBR_ICT"),
    "planar labelled interleaved": lambda p: dataset(p, data=p.transpose(2, 0, 1).tobytes()),
    "interleaved labelled planar": lambda p: dataset(p, PlanarConfiguration=1),
    "padded to a block": lambda p: dataset(p, data=p.tobytes() + bytes(3312)),
    "padded by over a frame": lambda p: dataset(p, data=p.tobytes() + b"\xff" * (p.size + 100)),
    "padded with junk": lambda p: dataset(p, data=p.tobytes() + bytes(range(250)) * 5),
    "said to be signed": lambda p: dataset(p, PixelRepresentation=1),
    "said to have 24 bits": lambda p: dataset(p, BitsAllocated=24, BitsStored=24),
    "said to have 7 bits": lambda p: dataset(p, BitsStored=7),
    "said to have one sample": lambda p: dataset(p, SamplesPerPixel=1),
    "said to be monochrome": lambda p: dataset(p, PhotometricInterpretation="MONOCHROME2"),
    "the picture's shape given for the pixel's": lambda p: dataset(p, PixelAspectRatio=[3, 4]),
    "12 bit": lambda p: dataset(deep(p, 12), BitsStored=12),
    "12 bit with junk above": lambda p: dataset(deep(p, 12) | 0xA000, BitsStored=12),
    "12 bit at the top of 16": lambda p: dataset(deep(p, 12) << 4, BitsStored=12, HighBit=15),
    "12 bit declared as 16": lambda p: dataset(deep(p, 12)),
    "16 bit": lambda p: dataset(deep(p, 16), SOPClassUID=uid.OphthalmicPhotography16BitImageStorage),
    "JPEG lossless": lambda p: dcmtk(dataset(p), "dcmcjpeg", "+e1"),
    "JPEG lossless, predictor 6": lambda p: dcmtk(dataset(p), "dcmcjpeg", "+el"),
    "JPEG lossless 12 bit": lambda p: dcmtk(dataset(deep(p, 12), BitsStored=12), "dcmcjpeg", "+e1"),
    "JPEG lossless 16 bit": lambda p: dcmtk(dataset(deep(p, 16)), "dcmcjpeg", "+e1"),
    "JPEG lossless labelled YBR_FULL": lambda p: relabelled(dcmtk(dataset(p), "dcmcjpeg", "+e1"), "YBR_FULL"),
    "JPEG lossless labelled baseline": lambda p: baseline(p, lossless(p), "RGB"),
    "JPEG-LS by plane": lambda p: jls(p, 0),
    "JPEG-LS by line": lambda p: jls(p, 1),
    "JPEG-LS by sample": lambda p: jls(p, 2),
    "JPEG-LS 12 bit": lambda p: dcmtk(dataset(deep(p, 12), BitsStored=12), "dcmcjpls"),
    "JPEG 2000 reversible": lambda p: j2k(p, "YBR_RCT"),
    "JPEG 2000 labelled YBR_FULL": lambda p: j2k(p, "YBR_FULL"),
    "JPEG 2000 without a transform": lambda p: j2k(p, "RGB", transform=False),
    "JPEG 2000 12 bit": lambda p: j2k(deep(p, 12), "YBR_RCT", 12),
    "JPEG 2000 in JP2 boxes": lambda p: j2k(p, "YBR_RCT", codec_format=1),
    "JPEG 2000 in tiles and layers": lambda p: pillow_j2k(
        p, tile_size=(64, 64), progression="RPCL", quality_layers=[40, 10, 0], num_resolutions=3, plt=True
    ),
    "JPEG 2000 away from the origin": lambda p: pillow_j2k(p, offset=(5, 3), tile_size=(4096, 4096)),
    "JPEG 2000 with transparency": lambda p: pillow_j2k(np.dstack([p, np.full(p.shape[:2], 255, np.uint8)])),
    "JPEG 2000 centred on zero": lambda p: signed_j2k(p.astype(int) - 128),
    "JPEG 2000 wrapped around": signed_j2k,
    "JPEG-LS with a SPIFF header": lambda p: compressed(p, uid.JPEGLSLossless, imagecodecs.jpegls_encode(p)),
    "HTJ2K": lambda p: compressed(p, uid.HTJ2KLossless, imagecodecs.htj2k_encode(p, reversible=True)),
    "RLE": lambda p: dcmtk(dataset(p), "dcmcrle"),
    "RLE 16 bit": lambda p: dcmtk(dataset(deep(p, 16)), "dcmcrle"),
}
CLOSE = {
    "YBR_FULL": lambda p: dataset(ybr(p), PhotometricInterpretation="YBR_FULL"),
    "YBR_FULL_422": ybr_422,
    "YBR labelled RGB": lambda p: dataset(ybr(p)),
    "YBR 12 bit": lambda p: dataset(deep(ybr(p), 12), BitsStored=12, PhotometricInterpretation="YBR_FULL"),
    "big endian 16 bit": big_endian_16,
    "JPEG baseline": lambda p: baseline(p, jpeg(p, subsampling=1)),
    "JPEG baseline 4:4:4": lambda p: baseline(p, full(p), "YBR_FULL"),
    "JPEG baseline from DCMTK": lambda p: dcmtk(dataset(p), "dcmcjpeg", "+eb", "+q", "95"),
    "JPEG in fragments": lambda p: baseline(p, jpeg(p), fragments=5),
    "JPEG with restarts": lambda p: baseline(p, jpeg(p, restart_marker_rows=1)),
    "JPEG progressive": lambda p: baseline(p, jpeg(p, progressive=True)),
    "JPEG extended 12 bit": lambda p: dcmtk(dataset(deep(p, 12), BitsStored=12), "dcmcjpeg", "+ee", "+bt", "+q", "95"),
    "JPEG extended 8 bit": lambda p: dcmtk(dataset(p), "dcmcjpeg", "+ee", "+be", "+q", "95"),
    "JFIF labelled RGB": lambda p: baseline(p, full(p), "RGB"),
    "JPEG with Adobe transform 1": lambda p: baseline(p, with_adobe(without_markers(full(p)), 1), "YBR_FULL"),
    "JPEG with Adobe transform 0": lambda p: baseline(p, true_rgb(p), "RGB"),
    "JPEG with Adobe transform 0 labelled YBR": lambda p: baseline(p, true_rgb(p)),
    "bare subsampled JPEG labelled RGB": lambda p: baseline(p, without_markers(jpeg(p)), "RGB"),
    "bare YCbCr JPEG labelled RGB": lambda p: baseline(p, without_markers(full(p)), "RGB"),
    "bare RGB JPEG": lambda p: baseline(p, without_markers(true_rgb(p)), "RGB"),
    "bare RGB JPEG labelled YBR": lambda p: baseline(p, without_markers(true_rgb(p)), "YBR_FULL"),
    "JPEG labelled planar": lambda p: baseline(p, jpeg(p), PlanarConfiguration=1),
    "JPEG labelled as JPEG 2000": lambda p: compressed(p, uid.JPEG2000, jpeg(p)),
    "JPEG with Rows and Columns swapped": lambda p: baseline(p, jpeg(p), Rows=p.shape[1], Columns=p.shape[0]),
    "JPEG with a stale size": lambda p: baseline(p, jpeg(p), Rows=2 * p.shape[0], Columns=2 * p.shape[1]),
    "JPEG with a rounded size": lambda p: baseline(p, jpeg(p), Columns=p.shape[1] + 8),
    "JPEG said to be grey": lambda p: baseline(p, jpeg(p), "MONOCHROME2", SamplesPerPixel=1),
    "JPEG with its height last": lambda p: baseline(p, height_last(p)),
    "JPEG without Huffman tables": lambda p: baseline(p, without_tables(jpeg(p))),
    "JPEG with a short JFIF segment": lambda p: baseline(p, with_segment(jpeg(p), 0xE0, b"JFIF")),
    "JPEG that starts twice": lambda p: baseline(p, b"\xff\xd8" + jpeg(p)),
    "JPEG with fill bytes": lambda p: baseline(p, jpeg(p).replace(b"\xff\xda", b"\xff\xff\xff\xda")),
    "JPEG without an offset table": lambda p: unwrapped(baseline(p, jpeg(p)), 8),
    "JPEG lossless YBR": lambda p: dcmtk(dataset(ybr(p), PhotometricInterpretation="YBR_FULL"), "dcmcjpeg", "+e1"),
    "JPEG lossless YBR labelled RGB": lambda p: compressed(p, uid.JPEGLosslessSV1, lossless(ybr(p))),
    "JPEG-LS near lossless": lambda p: jls(p, 2, lossy_error=1),
    "JPEG 2000 irreversible": lambda p: j2k(p, "YBR_ICT", signal_noise_ratios=[48]),
    "RLE YBR": lambda p: dcmtk(dataset(ybr(p), PhotometricInterpretation="YBR_FULL"), "dcmcrle"),
}
ENCODINGS = EXACT | CLOSE
