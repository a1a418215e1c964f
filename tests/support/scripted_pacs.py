"""The embedded PACS with faults that a test can switch on, and with C-MOVE."""

import struct
import threading
from io import BytesIO
from itertools import islice

from pydicom import dcmread
from pynetdicom import build_context, evt
from pynetdicom.sop_class import StudyRootQueryRetrieveInformationModelMove

from screening.demo.embedded import EmbeddedPacs
from screening.pacs.search.rows import UID_KEYS, row_of
from screening.settings.pacs import PacsSettings
from tests.support.servers import HOST, free_ports


class ScriptedPacs(EmbeddedPacs):
    """A script is a function of (pacs, event). If it returns a status, that is the answer; if None, all goes on.

    on_find, on_store, on_retrieve: scripts for every such request.
    on_instance: scripts by instance UID, run when a retrieve reaches that instance.
    cap, cap_status: the most matches in an answer, and the status that ends a capped one.
    extras: datasets sent first in every retrieve, unasked.
    configure: a function that changes the application entity before it starts.
    """

    on_find = on_store = on_retrieve = cap = configure = tls = None
    cap_status = 0
    extras = ()

    def __init__(self, datasets=(), **script):
        super().__init__(datasets)
        self.on_instance = {}
        self.queries = []
        self.retrieves = []
        self.finished = threading.Event()
        (self.listener_port,) = free_ports(1)
        self.destinations = {"SCREENING": (HOST, self.listener_port)}
        self.move_options = {}
        vars(self).update(script)

    def __enter__(self):
        self.finished.clear()
        super().__enter__()
        self._server._tls = self.tls
        return self

    def __exit__(self, *exception):
        self.finished.set()
        super().__exit__(*exception)

    @property
    def associations(self):
        return [each for each in self._server.active_associations if each.is_established]

    def settings_for(self, protocol, **changes):
        table = {"host": HOST, "port": self._port, "called_ae": "EMBEDDED", "listener": {"port": self.listener_port}}
        return PacsSettings(protocol=protocol, **{**table, **changes})

    def _entity(self):
        entity = super()._entity()
        entity.add_supported_context(StudyRootQueryRetrieveInformationModelMove)
        if self.configure:
            self.configure(entity)
        return entity

    def _handlers(self):
        return [*super()._handlers(), (evt.EVT_C_MOVE, self._on_move)]

    def _run(self, script, event):
        return script(self, event) if script else None

    def _on_find(self, event):
        self.queries.append(event.identifier)
        if (status := self._run(self.on_find, event)) is not None:
            yield status, None
            return
        matches = super()._on_find(event)
        yield from islice(matches, self.cap)
        if next(matches, None):
            yield self.cap_status, None

    def _on_store(self, event):
        status = self._run(self.on_store, event)
        return super()._on_store(event) if status is None else status

    def _on_get(self, event):
        self.retrieves.append(event.identifier)
        datasets = self._asked_for(event)
        yield len(datasets)
        for dataset in datasets:
            status = self._run(self.on_instance.get(dataset.SOPInstanceUID, self.on_retrieve), event)
            yield (0xFF00, dataset) if status is None else (status, None)

    def _on_move(self, event):
        kinds = {(each.SOPClassUID, each.file_meta.TransferSyntaxUID) for each in self._asked_for(event)}
        options = {"contexts": [build_context(*kind) for kind in kinds], **self.move_options}
        yield *self.destinations.get(event.move_destination, (None, None)), options
        yield from self._on_get(event)

    def _asked_for(self, event):
        matches = self._matching(row_of(event.identifier, UID_KEYS.values()))
        return [*self.extras, *(dcmread(BytesIO(held.data)) for held in matches)]


def answer(status):
    return lambda pacs, event: status


def abort(pacs, event):
    event.assoc.abort()
    return 0xC000


def stall(pacs, event):
    pacs.finished.wait()
    return 0xC000


def stall_inside_a_pdu(pacs, event):
    event.assoc.dul.socket.socket.sendall(struct.pack(">BBL", 4, 0, 1000) + bytes(10))
    return stall(pacs, event)


def trickle(pacs, event):
    connection = event.assoc.dul.socket.socket
    connection.sendall(struct.pack(">BBL", 4, 0, 100_000))
    while not pacs.finished.wait(0.05):
        connection.sendall(b"\0")
    return 0xC000
