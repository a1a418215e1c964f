"""From a range of days to the instances worth retrieving, through any archive that can be queried."""

import logging
from collections.abc import Iterable, Iterator
from datetime import date

from screening.dates import dicom_date
from screening.errors import ArchiveError
from screening.pacs.archive import FoundStudy, InstanceRef
from screening.pacs.search.rows import Row, number_of
from screening.pacs.search.selection import may_be_selected, searched_modalities
from screening.pacs.search.splitting import Lister, Search, TimeSpan
from screening.settings.pacs import SelectSettings

logger = logging.getLogger(__name__)

_RAISE_THE_LIMIT = "Ask the PACS administrator to raise its limit on the results of a query."


def discover(
    search: Search, select: SelectSettings, since: date, until: date, undated_limit: int
) -> Iterator[FoundStudy]:
    """Yield every study that can be listed in full, and only then raise if something could not be."""
    lister = Lister(search)
    modalities = searched_modalities(select) or ("",)
    # First, since its long answers prove that the shorter ones of the range are not capped.
    undated_gap = _search_without_dates(lister, modalities, undated_limit) if undated_limit else None
    whole = [lister.list_studies(TimeSpan(modality, (since, until))) for modality in modalities]
    if undated_gap:
        logger.warning(
            "Studies without a date may be missed, as the archive could not be listed whole. %s "
            "Raise [pacs] undated_search_limit, or set it to 0 if every study there has a date.",
            undated_gap,
        )

    partial = [uid for uid, row in lister.seen.items() if in_range(row, since, until) and may_be_selected(row, select)]
    # Twice, as a later and longer answer can clear a doubt, and a study may have been arriving.
    for _ in range(2):
        waiting, partial = partial, []
        for uid in waiting:
            instances = _instances(lister, lister.seen[uid], select)
            if instances is None:
                partial.append(uid)
            elif instances:
                yield found_study(instances)
    if not all(whole):
        raise ArchiveError(f"The archive caps its list of studies, even for a part of one day. {_RAISE_THE_LIMIT}")
    if partial:
        raise ArchiveError(
            f"The archive lists only some of the series or images of {len(partial)} of the studies, "
            f"the first being {partial[0]}. {_RAISE_THE_LIMIT}"
        )


def in_range(study: Row, since: date, until: date) -> bool:
    """A study without a date is in every range."""
    day = dicom_date(study.get("StudyDate", ""))
    return day is None or since <= day <= until


def found_study(instances: list[Row]) -> FoundStudy:
    refs = [
        InstanceRef(
            row["StudyInstanceUID"], row["SeriesInstanceUID"], row["SOPInstanceUID"], row.get("SOPClassUID", "")
        )
        for row in instances
    ]
    return FoundStudy(refs[0].study_uid, dicom_date(instances[0].get("StudyDate", "")), tuple(refs))


def _search_without_dates(lister: Lister, modalities: Iterable[str], limit: int) -> str | None:
    """No query matches an empty date alone, so everything is listed. Returns why that failed, if it did."""
    try:
        whole = [lister.list_studies(TimeSpan(modality), limit) for modality in modalities]
    except ArchiveError as error:
        return str(error)
    return None if all(whole) else "It caps its answers."


def _instances(lister: Lister, study: Row, select: SelectSettings) -> list[Row] | None:
    """None unless all are known: a study judged on some of its photographs could miss the worse eye."""
    modalities = searched_modalities(select)
    parents = {"StudyInstanceUID": study["StudyInstanceUID"]}
    all_series = lister.members("SERIES", parents, number_of(study.get("NumberOfStudyRelatedSeries")))
    if all_series is None:
        return None
    instances: list[Row] = []
    for uid, row in all_series.items():
        series = {**study, **row}
        if modalities and series.get("Modality", modalities[0]).upper() not in modalities:
            continue
        if not may_be_selected(series, select):
            continue
        count = number_of(series.get("NumberOfSeriesRelatedInstances"))
        images = lister.members("IMAGE", {**parents, "SeriesInstanceUID": uid}, count)
        if images is None:
            return None
        instances += [{**series, **image} for image in images.values()]
    return [instance for instance in instances if may_be_selected(instance, select)]
