"""The DICOM objects that carry results back into the source study. See docs/result-objects.md.

Keep `cut_header(dataset)` of each retrieved instance, and pass `load_header` of it as a source. Every call of a
builder makes new UIDs, so store `encode(result)` first and send those same bytes until the archive confirms them.
"""

from screening.pacs.objects.instance import MANUFACTURER, ObjectRef, Signer, encode
from screening.pacs.objects.measurements import measurement_report
from screening.pacs.objects.pdf import encapsulated_pdf
from screening.pacs.objects.segments import segmentation
from screening.pacs.objects.source import cut_header, load_header

__all__ = [
    "MANUFACTURER",
    "ObjectRef",
    "Signer",
    "cut_header",
    "encapsulated_pdf",
    "encode",
    "load_header",
    "measurement_report",
    "segmentation",
]
