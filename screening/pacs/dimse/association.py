"""One association with the archive at a time, and what to say when there is none."""

import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from time import sleep

from pynetdicom import AE, build_context, build_role, evt
from pynetdicom.association import Association
from pynetdicom.events import Event

from screening.errors import ArchiveError
from screening.pacs.dimse.wire import Wire
from screening.pacs.faults import BrokenRequestError, stalled
from screening.settings.pacs import PacsSettings
from screening.settings.tls import connection_advice, tls_context

_WAITS_S = (0.25, 0.5, 1, 2, 4, 8, 16)
"""The pauses before asking a busy archive again."""
_REJECTED_FOR_NOW = 2
_REJECTED_FOR_LOAD = 3
"""The result and the source of an A-ASSOCIATE-RJ (PS3.8 9.3.4) from an archive that is busy."""


@dataclass(frozen=True)
class Proposal:
    """Presentation contexts as (class, syntaxes), and the classes that we offer to receive."""

    contexts: tuple[tuple[str, Sequence[str]], ...]
    receives: tuple[str, ...] = ()


def application_entity(title: str, pacs: PacsSettings) -> AE:
    entity = AE(title)
    entity.maximum_pdu_size = 0
    entity.connection_timeout = entity.acse_timeout = pacs.connect_timeout_s
    entity.dimse_timeout = entity.network_timeout = pacs.timeout_s
    return entity


class Link:
    """Opens an association when one is needed, and again after the archive has dropped it."""

    def __init__(self, pacs: PacsSettings, on_store: Callable[[Event], int]) -> None:
        self._pacs = pacs
        self._on_store = on_store
        self._tls = (tls_context(pacs.tls, "pacs.tls"), pacs.tls.server_name or pacs.host) if pacs.tls else None
        self._association: Association | None = None
        self._proposal: Proposal | None = None
        self.wire = Wire(pacs)
        self.name = f"The PACS {pacs.called_ae} at {pacs.host}:{pacs.port}"

    def open(self, proposal: Proposal) -> Association:
        """An association for the next request. It may have any part of the proposal, or none of it."""
        if self._association is None or not self._association.is_established or proposal != self._proposal:
            self.close()
            self._association, self._proposal = self._associate(proposal), proposal
        self.wire.begin()
        return self._association

    def proposal_with(self, sop_class: str) -> Proposal | None:
        """The last proposal, if it has the class: a query then need not cost a new association."""
        if self._association and self._proposal and sop_class in dict(self._proposal.contexts):
            return self._proposal
        return None

    @contextmanager
    def request(self, service: str) -> Iterator[None]:
        """Guard a request. One that is left half way makes its association useless, so that is aborted."""
        try:
            yield
        except RuntimeError:  # The association ended just before the request.
            raise self.lost(service) from None
        except BaseException:
            self.close(abort=True)
            raise

    def close(self, *, abort: bool = False) -> None:
        association, self._association = self._association, None
        if association is not None and association.is_established:
            self.wire.begin()
            if abort:
                association.abort()
            else:
                association.release()

    def lost(self, service: str) -> BrokenRequestError:
        """Give up an association on which a request got no final answer."""
        timed_out = self.wire.timed_out
        self.close(abort=True)
        if timed_out:
            return stalled(self.name, service)
        return BrokenRequestError(
            f"{self.name} broke off a {service}. Unless it was restarting, it may not know us: {self.ask_for(service)}"
        )

    def ask_for(self, service: str) -> str:
        return (
            f"ask the PACS administrator to allow {service} for the AE title {self._pacs.calling_ae} "
            "from this machine's address."
        )

    def _request_association(self, proposal: Proposal) -> Association:
        pacs = self._pacs
        self.wire = Wire(pacs)
        try:
            return application_entity(pacs.calling_ae, pacs).associate(
                pacs.host,
                pacs.port,
                contexts=[build_context(sop_class, list(syntaxes)) for sop_class, syntaxes in proposal.contexts],
                ae_title=pacs.called_ae,
                max_pdu=0,
                ext_neg=[build_role(sop_class, scp_role=True) for sop_class in proposal.receives],
                tls_args=self._tls,
                evt_handlers=[(evt.EVT_CONN_OPEN, self.wire.attach), (evt.EVT_C_STORE, self._on_store)],
            )
        except (OSError, UnicodeError) as error:
            raise ArchiveError(f"{self.name} cannot be reached. {connection_advice(error, 'pacs', 'PACS')}") from None

    def _associate(self, proposal: Proposal) -> Association:
        association = self._request_association(proposal)
        for seconds in _WAITS_S:
            if not self.wire.rejection or self.wire.rejection.result != _REJECTED_FOR_NOW:
                break
            sleep(seconds)
            association = self._request_association(proposal)
        if not association.is_established and not association.rejected_contexts:
            raise ArchiveError(f"{self.name} {self._why_not()}")
        # Between two requests, pynetdicom's idle thread can wake late and swallow the next response: a lost match.
        # It is the only caller that does not block, and nothing is ever sent to us unasked.
        get_message = association.dimse.get_msg
        association.dimse.get_msg = lambda block=False: get_message(True) if block else (None, None)  # type: ignore[method-assign]
        return association

    def _why_not(self) -> str:
        pacs = self._pacs
        if rejection := self.wire.rejection:
            if rejection.result_source == _REJECTED_FOR_LOAD:
                return f"is too busy ({rejection.reason_str}). Lower [pacs] max_associations, or run at another hour."
            return (
                f"rejects the association ({rejection.reason_str}). Check [pacs] called_ae, and "
                f"{self.ask_for('query and retrieve')}"
            )
        if not self.wire.attached:
            return f"cannot be reached. {connection_advice(self._connection_error(), 'pacs', 'PACS')}"
        needs = "a client certificate that it trusts in [pacs.tls] cert_file" if pacs.tls else "TLS ([pacs.tls])"
        return (
            "takes the connection but does not answer as a DICOM service. Check [pacs] port. It may need "
            f"{needs}; if not, {self.ask_for('query and retrieve')}"
        )

    def _connection_error(self) -> OSError:
        """pynetdicom only logs why it could not connect, so connect once more to learn it."""
        try:
            with socket.create_connection((self._pacs.host, self._pacs.port), self._pacs.connect_timeout_s) as plain:
                if self._tls:
                    self._tls[0].wrap_socket(plain, server_hostname=self._tls[1]).close()
        except OSError as error:
            return error
        return OSError("The connection failed, though a second one did not")
