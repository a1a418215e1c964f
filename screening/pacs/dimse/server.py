"""A DICOM server in the background, for the C-MOVE listener and the embedded PACS."""

import socket
import ssl
import threading
from collections.abc import Collection
from contextlib import suppress
from socketserver import BaseServer
from typing import Any

from pynetdicom import AE
from pynetdicom.transport import ThreadedAssociationServer

_RELEASE_S = 0.2


class Server(ThreadedAssociationServer):
    """Serves from the moment it is made, and takes connections only from the addresses in `peers`."""

    daemon_threads = True
    request_queue_size = 32

    def __init__(
        self,
        entity: AE,
        address: tuple[str, int],
        handlers: list,
        peers: Collection[str],
        tls: ssl.SSLContext | None = None,
    ) -> None:
        super().__init__(entity, address, entity.ae_title, entity.supported_contexts, evt_handlers=handlers)
        self._peers = peers
        self._tls = tls
        self.turned_away: str | None = None
        """The last address that was not among the peers."""
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        address = client_address[0].removeprefix("::ffff:")
        if address not in self._peers:
            self.turned_away = address
        return address in self._peers

    def finish_request(self, request: Any, client_address: Any) -> None:
        # In the connection's own thread and with a timeout, so that a silent client cannot block the others.
        request.settimeout(self.ae.acse_timeout)
        try:
            connection = self._tls.wrap_socket(request, server_side=True) if self._tls else request
        except OSError:
            return
        super().finish_request(connection, client_address)

    def service_actions(self) -> None:
        """pynetdicom collects garbage here, which is slow in a process that holds a model."""

    def stop(self) -> None:
        BaseServer.shutdown(self)
        self.server_close()
        for association in self.active_associations:
            association.join(_RELEASE_S)
            # An abort would wait for a peer that has stalled.
            if association.dul.socket and (connection := association.dul.socket.socket):
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
