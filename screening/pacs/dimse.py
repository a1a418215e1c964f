"""An archive that is reached by C-FIND, C-GET or C-MOVE, and C-STORE."""

from collections.abc import Sequence
from io import BytesIO

from pydicom import DataElement, Dataset, config, dcmread
from pydicom.datadict import dictionary_VR
from pydicom.uid import UID
from pynetdicom.association import Association
from pynetdicom.events import Event
from pynetdicom.sop_class import StudyRootQueryRetrieveInformationModelFind as Find
from pynetdicom.sop_class import StudyRootQueryRetrieveInformationModelGet as Get
from pynetdicom.sop_class import StudyRootQueryRetrieveInformationModelMove as Move
from pynetdicom.sop_class import Verification

from screening.errors import ArchiveError
from screening.pacs import classes
from screening.pacs.archive import InstanceRef
from screening.pacs.association import Link, Proposal
from screening.pacs.faults import BrokenRequestError, ObjectRefusedError
from screening.pacs.listener import Listener
from screening.pacs.queried import QueriedArchive
from screening.pacs.retrieval import keys_of, too_large
from screening.pacs.rows import MAX_ROWS, RETURN_KEYS, Answer, Level, Row, row_of
from screening.settings.pacs import PacsSettings, SelectSettings

_PLAIN = classes.PLAIN_SYNTAXES
_QUERY = Proposal(((Find, _PLAIN), (Verification, _PLAIN)))
_MOVE = Proposal((*_QUERY.contexts, (Move, _PLAIN)))
# One context for each class and syntax: offered a choice within a context, archives decompress.
_STORAGE = tuple((sop_class, (syntax,)) for sop_class, syntaxes in classes.RECEIVED.items() for syntax in syntaxes)
_GET = Proposal((*_QUERY.contexts, (Get, _PLAIN), *_STORAGE), tuple(classes.RECEIVED))

_SUCCESS = 0x0000
_PENDING = (0xFF00, 0xFF01)
_NOT_AUTHORISED = 0x0124
_UNKNOWN_DESTINATION = 0xA801
_DENIED = (0x0122, _NOT_AUTHORISED, 0x0211, 0xA701, 0xA900)
_STORED = (_SUCCESS, 0x0107, 0x0116, 0xB000, 0xB006, 0xB007)
_DUPLICATE = 0x0111
_OUT_OF_RESOURCES = range(0xA700, 0xA800)


class DimseArchive(QueriedArchive):
    """Holds at most one association of its own, and none between calls."""

    batch = 8

    def __init__(self, pacs: PacsSettings, select: SelectSettings) -> None:
        super().__init__(pacs, select)
        self._link = Link(pacs, self._on_store)
        self._moves = pacs.protocol == "c-move"
        self._service = pacs.protocol.upper()
        self._listener: Listener | None = None
        self._expected: tuple[set[str], dict[str, bytes]] = (set(), {})

    def check(self) -> None:
        try:
            super().check()
            self._open_for_retrieve()
        finally:
            self.close()

    def send(self, data: bytes) -> None:
        dataset = dcmread(BytesIO(data))
        sop_class, syntax = dataset.SOPClassUID, dataset.file_meta.TransferSyntaxUID
        syntaxes = dict.fromkeys([syntax] if syntax.is_compressed else [syntax, *_PLAIN])
        try:
            association = self._link.open(Proposal((*((sop_class, (s,)) for s in syntaxes), *_QUERY.contexts)))
            try:
                status = association.send_c_store(dataset).get("Status")
            except (ValueError, RuntimeError):
                if not association.is_established and not association.rejected_contexts:
                    raise self._link.lost("C-STORE") from None
                raise ObjectRefusedError(
                    f"{self._link.name} does not accept {sop_class.name} as {syntax.name}. Switch this kind off "
                    f"under [send], or {self._link.ask_for('it')}"
                ) from None
            if status is None:
                raise self._link.lost("C-STORE")
        finally:
            self._link.close()
        # A duplicate is our own earlier try, whose confirmation was lost.
        if status not in (*_STORED, _DUPLICATE):
            cause = "is out of resources for" if status in _OUT_OF_RESOURCES else "refuses"
            raise ObjectRefusedError(
                f"{self._link.name} {cause} a {sop_class.name} object (status 0x{status:04X}). "
                "Ask the PACS administrator what its log says."
            )

    def close(self) -> None:
        self._link.close()
        listener, self._listener = self._listener, None
        if listener:
            listener.stop()

    def search(self, level: Level, keys: Row) -> Answer:
        association = self._open(self._link.proposal_with(Find) or _QUERY, Find, "C-FIND")
        identifier = _identifier(level, {**dict.fromkeys(RETURN_KEYS[level], ""), **keys})
        rows: list[Row] = []
        status = None
        with self._link.request("C-FIND"):
            for response, match in association.send_c_find(identifier, Find):
                status = response.get("Status")
                if status not in _PENDING:
                    continue
                if match is None:
                    raise ArchiveError(
                        f"{self._link.name} sent a match that cannot be read. Ask its administrator to look into it."
                    )
                rows.append(row_of(match, RETURN_KEYS[level]))
                if len(rows) == MAX_ROWS:
                    self._link.close(abort=True)
                    return Answer(tuple(rows), f"more than {MAX_ROWS} matches")
        if status is None:
            raise self._link.lost("C-FIND")
        if status == _NOT_AUTHORISED:
            raise ArchiveError(f"{self._link.name} does not authorise us: {self._link.ask_for('C-FIND')}")
        return Answer(tuple(rows), None if status == _SUCCESS else f"C-FIND status 0x{status:04X}")

    def fetch(self, refs: Sequence[InstanceRef], arrived: dict[str, bytes]) -> str:
        association = self._open_for_retrieve()
        uids = dict.fromkeys(ref.instance_uid for ref in refs)
        identifier = _identifier("IMAGE", {**keys_of(refs[0]), "SOPInstanceUID": "\\".join(uids)})
        self._expected = (set(uids), arrived)
        try:
            with self._link.request(self._service):
                if self._listener:
                    self._listener.begin()
                    responses = association.send_c_move(identifier, self.pacs.calling_ae, Move)
                else:
                    responses = association.send_c_get(identifier, Get)
                status = None
                for response, _ in responses:
                    status = response.get("Status")
        finally:
            self._expected = (set(), {})
        return self._explain(status)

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
        if listener and (status == _UNKNOWN_DESTINATION or not listener.was_reached):
            raise BrokenRequestError(f"{link.name} delivered nothing to our listener ({ended}). {listener.advice()}")
        if status in _DENIED:
            raise BrokenRequestError(f"{link.name} denies a retrieve ({ended}): {link.ask_for(self._service)}")
        return f"The archive did not send the instance ({ended}). It may be offline, or of a kind that is not accepted."

    def _open(self, proposal: Proposal, model: UID, service: str) -> Association:
        association = self._link.open(proposal)
        if not any(context.abstract_syntax == model for context in association.accepted_contexts):
            raise ArchiveError(
                f"{self._link.name} does not offer Study Root {service}. Choose another [pacs] protocol, or "
                f"{self._link.ask_for(service)}"
            )
        return association

    def _open_for_retrieve(self) -> Association:
        if self._moves:
            association = self._open(_MOVE, Move, self._service)
            self._listener = self._listener or Listener(self.pacs, association.requestor.address, self._on_store)
            return association
        association = self._open(_GET, Get, self._service)
        if not any(cx.as_scp and cx.abstract_syntax in classes.PHOTOGRAPHS for cx in association.accepted_contexts):
            raise ArchiveError(
                f"{self._link.name} offers C-GET, but will not send photographs through it (no storage context in "
                'the SCP role). Set [pacs] protocol = "c-move".'
            )
        return association

    def _on_store(self, event: Event) -> int:
        wanted, arrived = self._expected
        uid = event.request.AffectedSOPInstanceUID
        if uid not in wanted:
            return _NOT_AUTHORISED
        arrived[str(uid)] = event.encoded_dataset()
        return _SUCCESS


def _identifier(level: Level, keys: Row) -> Dataset:
    identifier = Dataset()
    for keyword, value in {"QueryRetrieveLevel": level, **keys}.items():
        # Unchecked: devices write UIDs that break the rules, and pydicom's warning would quote the value.
        identifier.add(DataElement(keyword, dictionary_VR(keyword), value or None, validation_mode=config.IGNORE))
    return identifier
