"""From settings to an archive."""

from screening.pacs.archive import Archive
from screening.pacs.dimse.archive import DimseArchive
from screening.pacs.folder.archive import FolderArchive
from screening.pacs.quiet import quieten_libraries
from screening.pacs.web.archive import WebArchive
from screening.settings.pacs import PacsSettings, SelectSettings


def open_archive(pacs: PacsSettings, select: SelectSettings) -> Archive:
    """Make the archive that the settings name. It serves one thread, and contacts nothing until the first call.

    Each archive has one association at a time. At most `pacs.parallel_retrieves` processes may be inside `retrieve`
    or `check` at once: under C-MOVE these hold the one listener port that the PACS knows.
    """
    quieten_libraries()
    if pacs.protocol == "folder":
        return FolderArchive(pacs, select)
    if pacs.protocol == "dicomweb":
        return WebArchive(pacs, select)
    return DimseArchive(pacs, select)
