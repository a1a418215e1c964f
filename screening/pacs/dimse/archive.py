"""An archive that is reached by C-FIND, C-GET or C-MOVE, and C-STORE."""

from contextlib import closing
from io import BytesIO
from typing import cast

from pydicom import DataElement, Dataset, config, dcmread
from pydicom.datadict import dictionary_VR
from pydicom.uid import UID, JPEGBaseline8Bit, generate_uid
from pynetdicom.association import Association
from pynetdicom.dimse_primitives import C_STORE
from pynetdicom.events import Event
from pynetdicom.status import (
    STATUS_PENDING,
    STATUS_SUCCESS,
    STATUS_WARNING,
    STORAGE_SERVICE_CLASS_STATUS,
    Status,
    code_to_category,
)

from screening.errors import ArchiveError
from screening.pacs import classes, statuses
from screening.pacs.archive import InstanceRef
from screening.pacs.arrivals import Arrivals
from screening.pacs.classes import FIND, GET, MOVE, VERIFICATION
from screening.pacs.dimse.association import Link, Proposal
from screening.pacs.dimse.listener import Listener
from screening.pacs.faults import BrokenRequestError, ObjectRefusedError, StalledError
from screening.pacs.queried import QueriedArchive
from screening.pacs.retrieval import too_large
from screening.pacs.search.rows import UID_KEYS, Answer, Level, Query, Row, row_of
from screening.pacs.search.survey import ref_keys
from screening.settings.pacs import PacsSettings, SelectSettings

_PLAIN = classes.PLAIN_SYNTAXES
# Verification is never used. With it accepted, a missing service is told from a refused association.
_FOR_FIND = Proposal(((FIND, _PLAIN), (VERIFICATION, _PLAIN)))
_FOR_MOVE = Proposal((*_FOR_FIND.contexts, (MOVE, _PLAIN)))
# One context for each class and syntax: offered a choice within a context, archives decompress.
_STORAGE = tuple((sop_class, (syntax,)) for sop_class in classes.PHOTOGRAPHS for syntax in classes.SYNTAXES)
_FOR_GET = Proposal((*_FOR_FIND.contexts, (GET, _PLAIN), *_STORAGE), classes.PHOTOGRAPHS)
# Others, such as dcmqrscp, take a class's first context and fail if they cannot convert to it.
_FOR_JPEG_GET = Proposal(
    (*_FOR_FIND.contexts, (GET, _PLAIN), *((sop_class, (JPEGBaseline8Bit,)) for sop_class in classes.PHOTOGRAPHS)),
    classes.PHOTOGRAPHS,
)
_FOR_COMPANION_GET = Proposal(
    (*_FOR_FIND.contexts, (GET, _PLAIN), *((sop_class, classes.SYNTAXES) for sop_class in classes.COMPANIONS)),
    classes.COMPANIONS,
)


class DimseArchive(QueriedArchive):
    """An archive with at most one association, and none between calls unless `send` is told of more."""

    batch = 8

    def __init__(self, pacs: PacsSettings, select: SelectSettings) -> None:
        super().__init__(pacs, select)
        self._link = Link(pacs, self._on_store)
        self._moves = pacs.protocol == "c-move"
        self._service = pacs.protocol.upper()
        self._listener: Listener | None = None
        self._arrivals: Arrivals | None = None
        self._level: Level = "IMAGE"
        self._delivers_late = False

    def check(self) -> None:
        with closing(self):
            self._check_search()
            association = self._open_for_retrieve()
            # Most archives look the destination up before the instance, so one that does not exist will do.
            nothing = InstanceRef(generate_uid(None), generate_uid(None), generate_uid(None))
            if self._listener and self._request(association, Arrivals([nothing])) == Status.MOVE_DESTINATION_UNKNOWN:
                raise ArchiveError(f"{self._link.name} does not know where to deliver. {self._listener.advice()}")

    def store(self, data: bytes) -> None:
        dataset = dcmread(BytesIO(data))
        sop_class, syntax = dataset.SOPClassUID, dataset.file_meta.TransferSyntaxUID
        syntaxes = dict.fromkeys([syntax] if syntax.is_compressed else [syntax, *_PLAIN])
        association = self._link.open(Proposal((*((sop_class, (each,)) for each in syntaxes), *_FOR_FIND.contexts)))
        if not _has(association, sop_class):
            raise ObjectRefusedError(
                f"{self._link.name} does not accept {sop_class.name} as {syntax.name}. Switch this kind off under "
                f"[send], or {self._link.ask_for('it')}"
            )
        with self._link.request("C-STORE"):
            status = association.send_c_store(dataset).get("Status")
        if status is None:
            raise self._link.lost("C-STORE")
        # A duplicate is our own earlier try, whose confirmation was lost.
        if status != statuses.DUPLICATE and code_to_category(status) not in (STATUS_SUCCESS, STATUS_WARNING):
            _, meaning = STORAGE_SERVICE_CLASS_STATUS.get(status, ("", "Unknown"))
            raise ObjectRefusedError(
                f"{self._link.name} refuses a {sop_class.name} object (status 0x{status:04X}: {meaning}). "
                "Ask the PACS administrator what its log says."
            )

    def close(self) -> None:
        self._link.close()
        listener, self._listener = self._listener, None
        if listener:
            listener.stop()

    def search(self, query: Query) -> Answer:
        association = self._open(self._link.proposal_with(FIND) or _FOR_FIND, FIND, "C-FIND")
        identifier = _identifier(query.level, {**dict.fromkeys(query.return_keys, ""), **query.keys})
        rows: list[Row] = []
        status = None
        with self._link.request("C-FIND"):
            for response, match in association.send_c_find(identifier, FIND):
                status = response.get("Status")
                if status is None or code_to_category(status) != STATUS_PENDING:
                    continue
                if match is None:
                    raise ArchiveError(
                        f"{self._link.name} sent a match that cannot be read. Ask its administrator to look into it."
                    )
                rows.append(row_of(match, query.return_keys))
                if len(rows) == query.most:
                    self._link.close(abort=True)
                    return Answer(tuple(rows), f"more than {query.most} matches")
        if status is None:
            raise self._link.lost("C-FIND")
        if status == statuses.NOT_AUTHORISED:
            raise ArchiveError(f"{self._link.name} does not authorise us: {self._link.ask_for('C-FIND')}")
        if status == Status.SUCCESS:
            return Answer(tuple(rows))
        self._link.close()  # Some archives add a Success, which would pass for an empty answer to the next query.
        return Answer(tuple(rows), f"C-FIND status 0x{status:04X}")

    def fetch(self, arrivals: Arrivals) -> str:
        cause = self._fetch(arrivals, "IMAGE")
        # An archive that took another study's instance for ours may still know our series, or our study.
        for level in ("SERIES", "STUDY"):
            if arrivals.mistaken.intersection(arrivals.missing):
                self._fetch(arrivals, level)
        return cause

    def _fetch(self, arrivals: Arrivals, level: Level) -> str:
        association = self._open_for_retrieve()
        cause = self._explain(self._request(association, arrivals, level))
        if self._moves:
            return cause
        for proposal in (_FOR_JPEG_GET, _FOR_COMPANION_GET):
            is_of_use = any(proposal is _FOR_JPEG_GET or not ref.sop_class_uid for ref in arrivals.missing)
            if is_of_use and association.is_established and not arrivals.mistaken:
                association = self._link.open(proposal)
                if _receives(association):
                    cause = self._explain(self._request(association, arrivals, level))
        return cause

    def _request(self, association: Association, arrivals: Arrivals, level: Level = "IMAGE") -> int | None:
        """Ask for the missing instances, or for their series or study. Returns the final status, if one came."""
        keys = {**ref_keys(arrivals.refs[0]), "SOPInstanceUID": "\\".join(r.instance_uid for r in arrivals.missing)}
        depth = list(UID_KEYS).index(level) + 1
        identifier = _identifier(level, dict(list(keys.items())[:depth]))
        self._arrivals, self._level = arrivals, level
        try:
            with self._link.request(self._service):
                if self._listener:
                    self._listener.begin()
                    responses = association.send_c_move(identifier, self.pacs.calling_ae, MOVE)
                else:
                    responses = association.send_c_get(identifier, GET)
                status = None
                for response, _ in responses:
                    status = response.get("Status")
            if self._listener and status == Status.SUCCESS and arrivals.missing:
                self._await_delivery(self._listener, arrivals)
        finally:
            self._arrivals = None
        return status

    def _await_delivery(self, listener: Listener, arrivals: Arrivals) -> None:
        """Wait for the missing instances, since some archives confirm a C-MOVE first and deliver afterwards."""
        if listener.was_visited and not self._delivers_late:
            return
        missing = arrivals.missing
        series = {key: uid for key, uid in ref_keys(arrivals.refs[0]).items() if key != "SOPInstanceUID"}
        answer = self.search(Query("IMAGE", series))
        held = {row.get("SOPInstanceUID") for row in answer.rows}
        awaited = {ref for ref in missing if answer.cut or ref.instance_uid in held}
        settled = arrivals.mistaken if self._level == "IMAGE" else set()
        listener.wait(lambda: len(awaited.intersection(arrivals.missing) - settled))
        self._delivers_late |= arrivals.missing != missing
        if awaited and not listener.was_reached:
            raise StalledError(f"{self._link.name} confirmed a C-MOVE and delivered nothing. {listener.advice()}")

    def _explain(self, status: int | None) -> str:
        """Why an instance did not arrive, should one be missing."""
        link, listener = self._link, self._listener
        overflowed = link.wire.overflowed or (listener and listener.overflowed)
        lost = link.lost(self._service) if status is None else None
        if overflowed:
            return too_large(self.pacs.max_object_mb)
        if lost and listener and not listener.was_reached:
            raise type(lost)(f"{lost} {listener.advice()}")
        if lost:
            raise lost
        ended = f"{self._service} status 0x{status:04X}"
        if listener and (status == Status.MOVE_DESTINATION_UNKNOWN or not listener.was_reached):
            raise BrokenRequestError(f"{link.name} delivered nothing to our listener ({ended}). {listener.advice()}")
        if status in statuses.DENIED:
            raise BrokenRequestError(f"{link.name} denies a retrieve ({ended}): {link.ask_for(self._service)}")
        return f"The archive did not send the instance ({ended}). It may be offline, or of a kind that is not accepted."

    def _open(self, proposal: Proposal, model: UID, service: str) -> Association:
        association = self._link.open(proposal)
        if not _has(association, model):
            raise ArchiveError(
                f"{self._link.name} does not offer Study Root {service}. Choose another [pacs] protocol, or "
                f"{self._link.ask_for(service)}"
            )
        return association

    def _open_for_retrieve(self) -> Association:
        if self._moves:
            association = self._open(_FOR_MOVE, MOVE, self._service)
            self._listener = self._listener or Listener(self.pacs, association.requestor.address, self._on_store)
            return association
        association = self._open(_FOR_GET, GET, self._service)
        if not _receives(association):
            raise ArchiveError(
                f"{self._link.name} offers C-GET, but will not send photographs through it (no storage context in "
                'the SCP role). Set [pacs] protocol = "c-move".'
            )
        return association

    def _on_store(self, event: Event) -> int:
        arrivals, uid = self._arrivals, cast(C_STORE, event.request).AffectedSOPInstanceUID
        # With a whole series come instances that are not needed. Refusing one would end the request.
        if arrivals and (arrivals.offer(event.encoded_dataset(), str(uid)) or self._level != "IMAGE"):
            return Status.SUCCESS
        return statuses.NOT_AUTHORISED


def _has(association: Association, sop_class: str) -> bool:
    return any(context.abstract_syntax == sop_class for context in association.accepted_contexts)


def _receives(association: Association) -> bool:
    return any(context.as_scp for context in association.accepted_contexts)


def _identifier(level: Level, keys: Row) -> Dataset:
    identifier = Dataset()
    for keyword, value in {"QueryRetrieveLevel": level, **keys}.items():
        # Unchecked: devices write UIDs that break the rules, and pydicom's warning would quote the value.
        identifier.add(DataElement(keyword, dictionary_VR(keyword), value or None, validation_mode=config.IGNORE))
    return identifier
