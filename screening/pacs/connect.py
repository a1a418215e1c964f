"""From settings to an archive."""

from screening.pacs.archive import Archive
from screening.pacs.dimse import DimseArchive
from screening.pacs.quiet import quieten_libraries
from screening.settings.pacs import PacsSettings, SelectSettings


def open_archive(pacs: PacsSettings, select: SelectSettings) -> Archive:
    """Nothing is contacted until the first call. An archive serves one thread.

    Each archive has one association at a time, and none between calls. At most `pacs.parallel_retrieves` processes
    may be inside `retrieve` or `check` at once: under C-MOVE these hold the one listener port that the PACS knows.
    """
    quieten_libraries()
    return DimseArchive(pacs, select)
