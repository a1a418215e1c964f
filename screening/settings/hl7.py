"""The `[hl7]` table."""

from pydantic import Field

from screening.settings.section import Section
from screening.settings.tls import TlsSettings


class Hl7Settings(Section):
    """The record system's MLLP receiver, and the names by which the two ends know each other."""

    host: str = Field(min_length=1)
    port: int = Field(ge=1, le=65535)
    tls: TlsSettings | None = None
    pdf: bool = False
    """Whether each message carries the report."""
    sending_application: str = "SCREENING"
    sending_facility: str = ""
    receiving_application: str = ""
    receiving_facility: str = ""
    issuer: str = ""
    """The assigning authority of patient IDs whose images name none."""
    timeout_s: float = Field(30, gt=0, le=600)
    """For a connection, and for each acknowledgement."""
