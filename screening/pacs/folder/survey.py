"""A survey of a folder."""

from collections.abc import Iterator, Sequence

from screening.pacs.archive import Days, FoundStudy, InstanceRef, ListedStudy, Listing, StandIn
from screening.pacs.folder.index import FolderIndex
from screening.pacs.search.contents import select_instances
from screening.pacs.search.selection import may_be_selected
from screening.settings.pacs import SelectSettings


class FolderSurvey:
    """The `Survey` of a folder, from an index that has just been brought up to date."""

    longest = 0

    def __init__(self, index: FolderIndex, select: SelectSettings, gap: str | None) -> None:
        self._index, self._select, self._gap = index, select, gap

    def studies(self, days: Days | None, modalities: Sequence[str] | None = None) -> Listing:
        listed = filter(None, map(self.look_up, self._index.studies))
        wanted = (each for each in listed if not days or days[0] <= (each.study_date or days[0]) <= days[1])
        return Listing({study.study_uid: study for study in wanted}, self._gap)

    def look_up(self, study_uid: str) -> ListedStudy | None:
        if not (files := self._index.studies.get(study_uid)):
            return None
        # The latest date, so that a study that passes midnight is in the range of its last photograph.
        row = max(
            (file.row for file in files if file.remains is None),
            key=lambda row: row.get("StudyDate", ""),
            default=files[0].row,
        )
        stamps = sorted(f"{file.uids} {file.size} {file.modified}" for file in files)
        return ListedStudy(({**row, "NumberOfStudyRelatedInstances": str(len(files))},), "\n".join(stamps))

    def contents(self, studies: Sequence[ListedStudy], *, if_cheap: bool = False) -> Iterator[FoundStudy]:
        for study in studies:
            files = self._index.studies[study.study_uid]
            is_damaged = any(file.remains is not None and may_be_selected(file.row, self._select) for file in files)
            rows = [file.row for file in files if file.remains is None]
            yield select_instances(study, rows, self._select, [StandIn.DAMAGED] if is_damaged else [])

    def has_removed(self, ref: InstanceRef, on_request: bool = False) -> bool:
        return on_request and not self._index.holding(ref.uids)
