"""Which clusters a site may use. This needs no Dask, so that wrong options are told before anything starts."""

import ipaddress
import re
from importlib.util import find_spec
from urllib.parse import urlsplit

from screening.errors import UsageError
from screening.settings.site import Settings


def check_cluster(address: str, settings: Settings) -> None:
    if not re.fullmatch(r"((tcp|tls)://)?([\w.-]+|\[[\da-fA-F:]+\]):\d{1,5}", address):
        raise UsageError("--cluster takes a Dask scheduler's address, such as tls://scheduler.example.org:8786.")
    if not _is_private(address):
        raise UsageError("Off loopback, a cluster needs TLS. Give a tls:// address, and certificates in [cluster].")
    if address.startswith("tls:"):
        if not (settings.cluster.ca_file and settings.cluster.cert_file):
            raise UsageError("A tls:// cluster needs [cluster] ca_file and cert_file.")
        for key in ("ca_file", "cert_file", "key_file"):
            if (path := getattr(settings.cluster, key)) and not path.is_file():
                raise UsageError(f"[cluster] {key}: there is no file {path}.")
    if settings.database.url is None:
        raise UsageError("A cluster needs PostgreSQL, since machines cannot share a SQLite file. Set [database] url.")
    if settings.pacs.protocol == "c-move" and not _is_loopback(address):
        raise UsageError("C-MOVE delivers to one machine only. For a cluster, choose another [pacs] protocol.")
    if find_spec("distributed") is None:
        raise UsageError("--cluster needs Dask: install the `cluster` extra.")


def check_scheduler(address: str) -> None:
    """Check the address that the scheduler gives its workers: it may listen on more than loopback."""
    if not _is_private(address):
        raise UsageError(
            f"The scheduler takes workers at {address} without TLS. Start it with TLS, or with --host 127.0.0.1."
        )


def _is_private(address: str) -> bool:
    return address.startswith("tls://") or _is_loopback(address)


def _is_loopback(address: str) -> bool:
    try:
        host = urlsplit("//" + address.rpartition("://")[2]).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
