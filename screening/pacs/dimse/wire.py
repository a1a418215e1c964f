"""Limits on one DICOM connection.

pynetdicom reads its socket without a timeout or a size limit, and an abort waits for that read. A peer that stops in
the middle of a PDU would freeze the process for good.
"""

import socket
import sys
import time

from pynetdicom import evt
from pynetdicom.events import Event
from pynetdicom.pdu import A_ASSOCIATE_RJ
from pynetdicom.pdu_primitives import A_ASSOCIATE

from screening.settings.pacs import PacsSettings

_CHUNK = 2**18


class Wire:
    """Call `attach` when the connection opens. A read that breaks a limit closes it."""

    def __init__(self, pacs: PacsSettings) -> None:
        self._pacs = pacs
        self._socket: socket.socket
        self.attached = False
        self.rejection: A_ASSOCIATE | None = None
        self.begin()

    def begin(self) -> None:
        """Start the clock for a request."""
        self._heard = time.monotonic()
        self._deadline = self._heard + self._pacs.request_timeout_s
        self._message_bytes = 0
        self.overflowed = False

    @property
    def timed_out(self) -> bool:
        now = time.monotonic()
        return now >= self._deadline or now - self._heard >= self._pacs.timeout_s

    @property
    def is_open(self) -> bool:
        return self.attached and self._socket.fileno() != -1

    def attach(self, event: Event) -> None:
        transport = event.assoc.dul.socket
        assert transport is not None and transport.socket is not None
        self._socket = transport.socket
        self._socket.settimeout(self._pacs.timeout_s)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        transport.recv = self._read  # type: ignore[method-assign]
        event.assoc.bind(evt.EVT_DIMSE_RECV, self._message_ended)
        event.assoc.bind(evt.EVT_PDU_RECV, self._note_rejection)
        self.attached = True

    def _note_rejection(self, event: Event) -> None:
        """Keep the peer's rejection, which pynetdicom loses if the connection closes before it has looked."""
        if isinstance(event.pdu, A_ASSOCIATE_RJ):
            self.rejection = event.pdu.to_primitive()

    def _message_ended(self, _: Event) -> None:
        self._message_bytes = 0
        self._heard = time.monotonic()

    def _read(self, nr_bytes: int) -> bytearray:
        self._message_bytes += nr_bytes
        if self._message_bytes > self._pacs.max_object_bytes:
            self.overflowed = True
            raise OSError("The message is too large.")
        deadline = min(self._deadline, time.monotonic() + self._pacs.timeout_s)
        data = bytearray()
        while len(data) < nr_bytes:
            if time.monotonic() >= deadline:
                raise TimeoutError
            if not (chunk := self._socket.recv(min(nr_bytes - len(data), _CHUNK))):
                break
            data += chunk
            self._acknowledge()
        return data

    def _acknowledge(self) -> None:
        """Archives built on DCMTK hold the rest of a message until its start is acknowledged, which Linux puts off
        for 40 ms. The option does not last, so it is set after each read."""
        if sys.platform == "linux":
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
