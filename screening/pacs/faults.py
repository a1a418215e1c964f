"""The archive errors that callers tell apart."""

from screening.errors import ArchiveError


class ObjectRefusedError(ArchiveError):
    """The archive is up, but will not store this one object. Others may still be sent."""


class BrokenRequestError(ArchiveError):
    """A request was dropped or denied, and it is not yet known whether the archive or one instance is at fault."""


class StalledError(BrokenRequestError):
    """A request ran out of time."""


def stalled(archive: str, service: str) -> StalledError:
    return StalledError(
        f"{archive} did not finish a {service} request in time. If it is merely slow, raise [pacs] timeout_s and "
        "request_timeout_s."
    )
