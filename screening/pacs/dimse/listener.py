"""Where a C-MOVE delivers."""

import socket
import time
from collections import defaultdict
from collections.abc import Callable

from pynetdicom import build_context, evt
from pynetdicom.events import Event

from screening.errors import ArchiveError
from screening.pacs import classes
from screening.pacs.dimse.association import application_entity
from screening.pacs.dimse.server import Server
from screening.pacs.dimse.wire import Wire
from screening.settings.pacs import PacsSettings
from screening.settings.tls import tls_context


class Listener:
    """Accepts the configured peer alone, by address and by both AE titles. `on_store` decides on each object."""

    def __init__(self, pacs: PacsSettings, local_address: str, on_store: Callable[[Event], int]) -> None:
        self._pacs = pacs
        self._address = (pacs.listener.host or local_address, pacs.listener.port)
        self._wires: list[Wire] = []
        self._rejected: str | None = None
        self._visits = 0
        self.was_reached = False

        entity = application_entity(pacs.calling_ae, pacs)
        entity.require_called_aet = True
        entity.require_calling_aet = list(pacs.listener.peer_aes or [pacs.called_ae])
        entity.add_supported_context(classes.VERIFICATION)
        handlers = [
            (evt.EVT_CONN_OPEN, self._opened),
            (evt.EVT_REQUESTED, _accept_as_proposed),
            (evt.EVT_ACCEPTED, self._accepted),
            (evt.EVT_REJECTED, self._was_rejected),
            (evt.EVT_C_STORE, on_store),
        ]
        tls = tls_context(pacs.tls, "pacs.tls", listening=True) if pacs.tls else None
        try:
            hosts = pacs.listener.peer_hosts or [pacs.host]
            peers = {str(entry[4][0]) for host in hosts for entry in socket.getaddrinfo(host, None)}
            self._server = Server(entity, self._address, handlers, peers, tls)
        except OSError as error:
            raise ArchiveError(
                f"The C-MOVE listener cannot start on {self._address[0]}:{self._address[1]}: {error.strerror}. "
                "Check [pacs.listener] host, port and peer_hosts, and that no other program uses the port."
            ) from None

    def begin(self) -> None:
        """Start the clock for a request. Some archives keep their connection from one request to the next."""
        self._wires = [wire for wire in self._wires if wire.is_open]
        self._visits = 0
        for wire in self._wires:
            wire.begin()

    @property
    def was_visited(self) -> bool:
        """Whether the archive has connected during this request."""
        return self._visits > 0

    def wait(self, missing: Callable[[], int]) -> None:
        """Wait until no instance is missing, for as long as one may take and as a request may last."""
        started = progressed = time.monotonic()
        left = missing()
        while left and not self.overflowed:
            now = time.monotonic()
            if now - progressed > self._pacs.timeout_s or now - started > self._pacs.request_timeout_s:
                return
            time.sleep(0.002)
            if missing() < left:
                left, progressed = missing(), now

    @property
    def overflowed(self) -> bool:
        return any(wire.overflowed for wire in self._wires)

    def advice(self) -> str:
        """What to do when the archive delivers nothing."""
        if self._server.turned_away:
            return (
                f"A connection from {self._server.turned_away} was turned away. If that is the PACS, add it to "
                "[pacs.listener] peer_hosts."
            )
        if self._rejected:
            return (
                f"The AE title {self._rejected!r} was turned away. If that is the PACS, add it to "
                "[pacs.listener] peer_aes."
            )
        return (
            f"Ask the PACS administrator to register the AE title {self._pacs.calling_ae} as a destination at "
            f"{self._address[0]}:{self._address[1]}{' with TLS' if self._pacs.tls else ''}, and to open that port."
        )

    def stop(self) -> None:
        self._server.stop()

    def _opened(self, event: Event) -> None:
        wire = Wire(self._pacs)
        wire.attach(event)
        self._wires.append(wire)

    def _accepted(self, _: Event) -> None:
        self._visits += 1
        self.was_reached = True

    def _was_rejected(self, event: Event) -> None:
        self._rejected = event.assoc.requestor.ae_title


def _accept_as_proposed(event: Event) -> None:
    """Take any class, in the sender's order of syntaxes: it lists the stored one first, and would have to convert."""
    wanted: dict[str, list[str]] = defaultdict(list)
    for context in event.assoc.requestor.requested_contexts:
        wanted[str(context.abstract_syntax)] += [each for each in context.transfer_syntax if each in classes.SYNTAXES]
    contexts = [build_context(sop_class, syntaxes) for sop_class, syntaxes in wanted.items() if syntaxes]
    event.assoc.acceptor.supported_contexts = contexts
