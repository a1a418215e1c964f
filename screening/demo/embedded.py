"""A small PACS in memory, on loopback, for the demo and for tests."""

import socket
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from io import BytesIO
from typing import Any, Self

from pydicom import Dataset, dcmread
from pynetdicom import AE, evt
from pynetdicom.events import Event
from pynetdicom.status import Status

from screening.pacs import classes
from screening.pacs.dimse.server import Server
from screening.pacs.quiet import quieten_libraries
from screening.pacs.search.rows import UID_KEYS, Row, row_of
from screening.settings.pacs import PacsSettings

_HOST = "127.0.0.1"
_TITLE = "EMBEDDED"


@dataclass(frozen=True)
class _Held:
    row: Row
    data: bytes


class EmbeddedPacs:
    """Answers C-ECHO, C-FIND, C-GET and C-STORE inside a `with` block. Entered again, it keeps its port.

    It asks for no credentials: any user of this machine can read what it holds.
    """

    def __init__(self, datasets: Iterable[Dataset] = ()) -> None:
        quieten_libraries()
        self._studies: dict[str, dict[str, _Held]] = {}
        self._port = 0
        for dataset in datasets:
            self.add(dataset)

    def __enter__(self) -> Self:
        self._server = Server(self._entity(), (_HOST, self._port), self._handlers(), [_HOST])
        self._port = self._server.server_address[1]
        return self

    def __exit__(self, *_: object) -> None:
        self._server.stop()

    @property
    def settings(self) -> PacsSettings:
        return PacsSettings(host=_HOST, port=self._port, called_ae=_TITLE)

    @property
    def datasets(self) -> list[Dataset]:
        """Copies of all that it holds, including what was sent to it."""
        return [dcmread(BytesIO(held.data)) for held in self._matching({})]

    def add(self, dataset: Dataset) -> None:
        buffer = BytesIO()
        dataset.save_as(buffer, enforce_file_format=True)
        self._keep(buffer.getvalue())

    def _keep(self, data: bytes) -> None:
        row = row_of(dcmread(BytesIO(data), stop_before_pixels=True))
        self._studies.setdefault(row["StudyInstanceUID"], {})[row["SOPInstanceUID"]] = _Held(row, data)

    def _entity(self) -> AE:
        entity = AE(_TITLE)
        entity.maximum_pdu_size = 0
        entity.maximum_associations = 64
        entity.require_called_aet = True
        for model in (classes.VERIFICATION, classes.FIND, classes.GET):
            entity.add_supported_context(model)
        for sop_class in (*classes.PHOTOGRAPHS, *classes.RESULTS):
            entity.add_supported_context(sop_class, list(classes.SYNTAXES), scu_role=True, scp_role=True)
        return entity

    def _handlers(self) -> list:
        return [
            (evt.EVT_CONN_OPEN, _send_at_once),
            (evt.EVT_C_FIND, self._on_find),
            (evt.EVT_C_GET, self._on_get),
            (evt.EVT_C_STORE, self._on_store),
        ]

    def _matching(self, keys: Row) -> list[_Held]:
        uids = keys.get("StudyInstanceUID")
        studies = [self._studies.get(uid, {}) for uid in uids.split("\\")] if uids else list(self._studies.values())
        return [held for study in studies for held in list(study.values()) if _matches(held.row, keys)]

    def _on_find(self, event: Event) -> Iterator[tuple[int, Dataset | None]]:
        query = event.identifier
        keywords = [element.keyword for element in query if element.keyword != "QueryRetrieveLevel"]
        matches = defaultdict(list)
        for held in self._matching(row_of(query, keywords)):
            keys = list(UID_KEYS.values())[: list(UID_KEYS).index(query.QueryRetrieveLevel) + 1]
            matches[tuple(held.row[key] for key in keys)].append(held.row)
        for (uid, *_), rows in matches.items():
            # A study's counts are of all of it, whichever of its series matched.
            whole = self._matching({"StudyInstanceUID": uid}) if query.QueryRetrieveLevel == "STUDY" else []
            values = {**rows[0], **self._totals([held.row for held in whole] or rows)}
            match = Dataset()
            match.SpecificCharacterSet = "ISO_IR 192"
            match.QueryRetrieveLevel = query.QueryRetrieveLevel
            for keyword in keywords:
                setattr(match, keyword, values.get(keyword))
            yield Status.PENDING, match

    def _totals(self, rows: list[Row]) -> Row:
        return {
            "NumberOfStudyRelatedSeries": str(len({row["SeriesInstanceUID"] for row in rows})),
            "NumberOfStudyRelatedInstances": str(len(rows)),
            "NumberOfSeriesRelatedInstances": str(len(rows)),
            "ModalitiesInStudy": "\\".join(sorted({row.get("Modality", "") for row in rows} - {""})),
        }

    def _on_get(self, event: Event) -> Iterator[Any]:
        matches = self._matching(row_of(event.identifier, UID_KEYS.values()))
        yield len(matches)
        for held in matches:
            yield Status.PENDING, dcmread(BytesIO(held.data))

    def _on_store(self, event: Event) -> int:
        self._keep(event.encoded_dataset())
        return Status.SUCCESS


def _send_at_once(event: Event) -> None:
    event.assoc.dul.socket.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # type: ignore[union-attr]


def _matches(row: Row, keys: Row) -> bool:
    for keyword, wanted in keys.items():
        value = row.get("Modality" if keyword == "ModalitiesInStudy" else keyword, "")
        if keyword.endswith(("Date", "Time")) and "-" in wanted:
            first, last = wanted.split("-")
            if not (value and first <= value <= (last or value)):
                return False
        elif value not in wanted.split("\\") and not any(
            fnmatchcase(value, one.replace("[", "[[]")) for one in wanted.split("\\")
        ):
            return False
    return True
