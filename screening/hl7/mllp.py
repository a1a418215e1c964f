"""The MLLP client: one message at a time, each in a frame, on a connection that is kept while it works."""

import socket
import time
from typing import Self

from screening.errors import ScreeningError
from screening.hl7.acknowledgement import Acknowledgement, read_acknowledgement
from screening.settings.hl7 import Hl7Settings
from screening.settings.tls import connection_advice, tls_context

_START, _END = b"\x0b", b"\x1c"
_LONGEST_ANSWER = 2**24
"""The most bytes in an answer. Some receivers quote the whole message."""


class UnreachableError(ScreeningError):
    """No connection can be made, so nothing was sent."""


class RejectedError(ScreeningError):
    """The receiver has answered that it did not take this message."""


class UnacknowledgedError(ScreeningError):
    """The message went out, and nobody knows whether it arrived."""


class MllpClient:
    """A connection to the receiver, which is opened when it is first needed."""

    def __init__(self, settings: Hl7Settings) -> None:
        self._settings = settings
        self._socket: socket.socket | None = None
        self._has_carried = False
        self._unread = bytearray()
        self.name = f"The HL7 receiver at {settings.host}:{settings.port}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._close()

    def connect(self) -> socket.socket:
        """Open a connection, unless there is one."""
        if self._socket is None:
            settings, tls = self._settings, self._settings.tls
            context = tls and tls_context(tls, "hl7.tls")
            try:
                opened = socket.create_connection((settings.host, settings.port), settings.timeout_s)
                if tls and context:
                    opened = context.wrap_socket(opened, server_hostname=tls.server_name or settings.host)
            except (OSError, UnicodeError) as error:
                advice = connection_advice(error, "hl7", "interface")
                raise UnreachableError(f"{self.name} cannot be reached. {advice}") from None
            self._socket, self._has_carried = opened, False
        return self._socket

    def send(self, message: bytes, control_id: str) -> None:
        """Send a message, and return once the receiver has accepted that very one."""
        connection = self.connect()
        try:
            answer = self._exchange(connection, message, control_id)
        except OSError as error:
            self._close()
            if isinstance(error, TimeoutError):
                cause = f"within {self._settings.timeout_s:g} seconds. If it is merely slow, raise [hl7] timeout_s."
            elif self._has_carried:  # Many receivers hang up after each message.
                return self.send(message, control_id)
            else:
                cause = f"before the connection broke. {connection_advice(error, 'hl7', 'interface')}"
            raise UnacknowledgedError(f"{self.name} did not acknowledge message {control_id} {cause}") from None
        self._has_carried = True
        if not answer.accepted:
            codes = ", ".join((answer.code, *answer.errors))
            raise RejectedError(f"{self.name} rejected message {control_id} ({codes}). Its own log says why.")
        return None

    def _exchange(self, connection: socket.socket, message: bytes, control_id: str) -> Acknowledgement:
        connection.settimeout(self._settings.timeout_s)
        connection.sendall(_START + message + _END + b"\r")
        deadline = time.monotonic() + self._settings.timeout_s
        while True:
            answer = read_acknowledgement(self._next_frame(connection, deadline))
            # A receiver that could not read the header rejects a message without naming it.
            if answer and (answer.control_id == control_id or not (answer.control_id or answer.accepted)):
                return answer

    def _next_frame(self, connection: socket.socket, deadline: float) -> bytes:
        while _END not in self._unread:
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            connection.settimeout(left)
            if not (data := connection.recv(2**16)):
                raise ConnectionError("It hung up")
            self._unread += data
            if len(self._unread) > _LONGEST_ANSWER:
                raise ConnectionError("Its answer is not MLLP")
        frame, _, self._unread = self._unread.partition(_END)
        return bytes(frame.rpartition(_START)[2])

    def _close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket, self._unread = None, bytearray()
