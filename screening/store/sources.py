"""Where in the archive a study's image came from."""

from sqlalchemy import Connection, select

from screening.store.tables import instances, studies


def instance_uids(connection: Connection, study_id: int, instance_uid: str) -> tuple[str, str, str, str]:
    """The study, series, instance and SOP class UIDs by which the archive hands an image over."""
    columns = studies.c.study_uid, *instances.c["series_uid", "instance_uid", "sop_class_uid"]
    query = select(*columns).join(instances).where(studies.c.id == study_id, instances.c.instance_uid == instance_uid)
    study, series, instance, sop_class = connection.execute(query).one()
    return study, series, instance, sop_class
