"""Time the decoding of one photograph in each family of encoding. A benchmark, not a test.

python -m benchmarks.decode_time PHOTOGRAPH
"""

import sys

import cv2
import numpy as np
from PIL import Image

from screening.bench.timing import cpu_ms
from screening.imaging.decode import read_photographs
from tests.imaging.decode.encodings import CLOSE, EXACT, file_of

FAMILIES = (
    *("JPEG baseline", "explicit little endian", "deflated", "RLE", "JPEG lossless", "JPEG-LS by line", "HTJ2K"),
    *("JPEG 2000 irreversible", "JPEG 2000 reversible"),
)

if __name__ == "__main__":
    cv2.setNumThreads(1)
    pixels = np.array(Image.open(sys.argv[1]).convert("RGB"))
    print(f"{pixels.shape[1]} by {pixels.shape[0]} pixels")
    for name in FAMILIES:
        data = file_of((EXACT | CLOSE)[name](pixels))
        print(f"{name:24}{len(data) / 1e6:6.1f} MB{cpu_ms(read_photographs, [data] * 5):6.0f} ms")
