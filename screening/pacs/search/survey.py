"""A survey of any archive that can be queried."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from screening.dates import dicom_date
from screening.errors import ArchiveError
from screening.pacs.archive import Days, FoundStudy, InstanceRef, ListedStudy, Listing
from screening.pacs.classes import PHOTOGRAPHS
from screening.pacs.faults import BrokenRequestError
from screening.pacs.search.contents import select_instances
from screening.pacs.search.rows import ALL_INSTANCE_KEYS, UID_KEYS, Query, Row, Search, is_uid, number_of
from screening.pacs.search.selection import (
    SelectRule,
    further_modalities,
    may_be_selected,
    searched_modalities,
)
from screening.pacs.search.splitting import Lister, StudyQuery, TooManyStudiesError, refused
from screening.settings.pacs import SelectSettings

STUDIES_A_QUERY = 100
_INSTANCES_A_QUERY = 1000
_RAISE_THE_LIMIT = "Ask the PACS administrator to raise its limit on the results of a query."


def holds(search: Search, ref: InstanceRef) -> bool | None:
    """Whether the archive lists an instance. None if it will not say."""
    answer = search(Query("IMAGE", ref_keys(ref)))
    return any(row.get("SOPInstanceUID") == ref.instance_uid for row in answer.rows) or (None if answer.cut else False)


def ref_keys(ref: InstanceRef) -> Row:
    return dict(zip(UID_KEYS.values(), ref.uids, strict=True))


def too_many(limit: int) -> str:
    return f"The archive holds more studies than [pacs] undated_search_limit, which is {limit}."


class QuerySurvey:
    """The `Survey` of an archive that answers C-FIND or QIDO-RS. `limit` bounds a listing without dates."""

    def __init__(self, search: Search, select: SelectSettings, limit: int, longest: int = 0) -> None:
        self._search, self._select, self._limit = search, select, limit
        self._lister = Lister(search, longest)
        self._takes_lists = True

    @property
    def longest(self) -> int:
        return self._lister.longest

    def studies(self, days: Days | None, modalities: Sequence[str] | None = None) -> Listing:
        found: dict[str, tuple[Row, ...]] = {}
        gap = None
        for modality in (searched_modalities(self._select) or ("",)) if modalities is None else modalities:
            try:
                rows, is_whole = self._lister.list_studies(StudyQuery(modality, days), None if days else self._limit)
            except TooManyStudiesError:
                return Listing({}, too_many(self._limit))
            except ArchiveError as error:
                if days:
                    raise
                return Listing({}, str(error))  # Some archives demand a date.
            found |= rows
            gap = gap if is_whole else f"The archive caps its list of studies. {_RAISE_THE_LIMIT}"
        # Some archives ignore a range that they do not like.
        return Listing({uid: ListedStudy(rows) for uid, rows in found.items() if _may_be_in(rows[0], days)}, gap)

    def look_up(self, study_uid: str) -> ListedStudy | None:
        # By modality first, as it was listed: our own results can stay behind as another patient's study of this UID.
        for modality in (*searched_modalities(self._select)[:1], ""):
            answer = self._search(Query("STUDY", {**StudyQuery(modality).keys, "StudyInstanceUID": study_uid}))
            if rows := tuple(row for row in answer.rows if row.get("StudyInstanceUID") == study_uid):
                return ListedStudy(rows if modality else rows[:1])
            if answer.cut or answer.rows:
                raise refused(replace(answer, cut=answer.cut or "it ignores the study's UID"))
        return None

    def contents(self, studies: Sequence[ListedStudy], *, if_cheap: bool = False) -> Iterator[FoundStudy]:
        partial = []
        for group in _groups(studies):
            together = self._list_together(group)
            for study in group:
                if study.study_uid in together:
                    yield self._select_from(study, together[study.study_uid])
                elif if_cheap:
                    continue
                elif found := self._descend(study):
                    yield found
                else:
                    partial.append(study)
        # Once more, as a later and longer answer can clear a doubt, and a study may have been arriving.
        withheld = []
        for study in partial:
            if found := self._descend(study):
                yield found
            else:
                withheld.append(study.study_uid)
        if withheld:
            raise ArchiveError(
                f"The archive lists only some of the series or images of {len(withheld)} of the studies, "
                f"the first being {withheld[0]}. {_RAISE_THE_LIMIT}"
            )

    def has_removed(self, ref: InstanceRef, on_request: bool = False) -> bool:
        return holds(self._search, ref) is False

    def _list_together(self, studies: Sequence[ListedStudy]) -> dict[str, list[Row]]:
        """The instances of many studies from one query. Not every archive can do it, so the counts must bear it out."""
        counts = {study.study_uid: study.count for study in studies if study.count and is_uid(study.study_uid)}
        if not (counts and self._takes_lists):
            return {}
        query = Query(
            "IMAGE", {"StudyInstanceUID": "\\".join(counts)}, ALL_INSTANCE_KEYS, 2 * sum(counts.values()) + 50
        )
        try:
            answer = self._search(query)
        except BrokenRequestError:
            self._takes_lists = False
            return {}
        by_study = defaultdict(list)
        for row in answer.rows:
            if all(key in row for key in (*UID_KEYS.values(), "Modality")):
                by_study[row["StudyInstanceUID"]].append(row)
        whole = {
            uid: by_study[uid] for uid, count in counts.items() if _bears_out(by_study[uid], count) and not answer.cut
        }
        self._takes_lists = bool(whole)
        return whole

    def _descend(self, study: ListedStudy) -> FoundStudy | None:
        """List a study series by series.

        None unless all instances are known: a study judged on some of its photographs could miss the worse eye.
        """
        parents = {"StudyInstanceUID": study.study_uid}
        count = number_of(study.rows[0].get("NumberOfStudyRelatedSeries"))
        all_series = self._lister.members("SERIES", parents, count)
        if all_series is None:
            return None
        rows: list[Row] = []
        in_doubt = not all_series or len(all_series) < (count or 0)
        for uid, series in all_series.items():
            is_searched = self._is_searched(series)
            if is_searched and not any(may_be_selected({**row, **series}, self._select) for row in study.rows):
                rows.append(series)  # It says why the study is left out.
            elif is_searched or series["Modality"].upper() in further_modalities(self._select):
                count = number_of(series.get("NumberOfSeriesRelatedInstances"))
                images = self._lister.members("IMAGE", {**parents, "SeriesInstanceUID": uid}, count)
                if images is None and is_searched:
                    return None
                rows += [{**series, **image} for image in (images or {}).values()]
                in_doubt |= len(images or ()) < (count or 0)
        return replace(self._select_from(study, rows), in_doubt=in_doubt)

    def _select_from(self, study: ListedStudy, rows: Sequence[Row]) -> FoundStudy:
        photographs = [row for row in rows if row.get("SOPClassUID") in PHOTOGRAPHS and not self._is_searched(row)]
        candidates = [*filter(self._is_searched, rows), *(photographs if self._select.modalities is None else ())]
        # Of two patients under one UID, either may be the one who is selected.
        candidates = [{**each, **row} for each in study.rows for row in candidates]
        found = select_instances(study, candidates, self._select)
        if photographs and not (found.instances or found.left_out):
            return replace(found, left_out=SelectRule.MODALITIES)
        return found

    def _is_searched(self, series: Row) -> bool:
        modalities = searched_modalities(self._select)
        return not modalities or series.get("Modality", modalities[0]).upper() in modalities


def _bears_out(rows: Sequence[Row], count: int) -> bool:
    """Whether these are all of a study's instances. Of two patients' studies under one UID, only one may be counted."""
    return len(rows) == count or (len(rows) > count and len({row.get("PatientID") for row in rows}) > 1)


def _may_be_in(study: Row, days: Days | None) -> bool:
    day = dicom_date(study.get("StudyDate"))
    return days is None or day is None or days[0] <= day <= days[1]


def _groups(studies: Sequence[ListedStudy]) -> Iterator[list[ListedStudy]]:
    group: list[ListedStudy] = []
    for study in studies:
        group.append(study)
        if len(group) == STUDIES_A_QUERY or sum(each.count or 0 for each in group) >= _INSTANCES_A_QUERY:
            yield group
            group = []
    yield group
