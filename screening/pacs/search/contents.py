"""From the rows of a study's instances to those that are worth retrieving."""

from collections.abc import Sequence

from screening.pacs.archive import FoundStudy, InstanceRef, ListedStudy, StandIn
from screening.pacs.arrivals import visit_of
from screening.pacs.search.rows import UID_KEYS, Row
from screening.pacs.search.selection import may_be_selected, rule_against
from screening.settings.pacs import SelectSettings


def ref_of(row: Row) -> InstanceRef:
    study, series, instance = (row.get(key, "") for key in UID_KEYS.values())
    return InstanceRef(study, series, instance, row.get("SOPClassUID", ""))


def select_instances(
    study: ListedStudy, rows: Sequence[Row], select: SelectSettings, faults: Sequence[StandIn] = ()
) -> FoundStudy:
    """The study with its selected instances. Each row has the values of its instance, series and study."""
    selected = [row for row in rows if may_be_selected(row, select)]
    refs = {row["SOPInstanceUID"]: ref_of(row) for row in selected}
    places = {(row["SOPInstanceUID"], row["SeriesInstanceUID"], *visit_of(row)) for row in selected}
    ambiguous = [StandIn.AMBIGUOUS] if len(places) > len(refs) else []
    instances = (*refs.values(), *(fault.ref(study.study_uid) for fault in {*faults, *ambiguous}))
    left_out = None if instances else next(filter(None, (rule_against(row, select) for row in rows)), None)
    return FoundStudy(study.study_uid, study.study_date, instances, left_out)
