"""A connection's `tls` table, and the context that it stands for: TLS 1.2 or newer, always verified."""

import ssl
from pathlib import Path
from typing import Self

from pydantic import Field, SecretStr, model_validator

from screening.errors import UsageError
from screening.settings.section import Section


class TlsSettings(Section):
    """Whom to trust, and how to prove who we are. The peer's certificate is always verified."""

    ca_file: Path | None = None
    """The authorities to trust; the system's by default."""
    cert_file: Path | None = None
    key_file: Path | None = None
    key_password: SecretStr | None = None
    server_name: str | None = Field(None, min_length=1)
    """The name in the peer's certificate, where it is not the host's."""

    @model_validator(mode="after")
    def _key_has_a_certificate(self) -> Self:
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file.")
        return self


def tls_context(tls: TlsSettings, table: str, *, listening: bool = False) -> ssl.SSLContext:
    """Build the context. `table` is the settings' name in messages, such as "pacs.tls"."""
    purpose = ssl.Purpose.CLIENT_AUTH if listening else ssl.Purpose.SERVER_AUTH
    try:
        context = ssl.create_default_context(purpose, cafile=tls.ca_file)
    except OSError as error:
        raise UsageError(f"[{table}] ca_file {tls.ca_file} cannot be read as PEM certificates: {error}") from None
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.verify_mode = ssl.CERT_REQUIRED
    if tls.cert_file:
        # Never None, which would make OpenSSL ask at the terminal.
        password = tls.key_password.get_secret_value() if tls.key_password else ""
        try:
            context.load_cert_chain(tls.cert_file, tls.key_file, password)
        except OSError as error:
            raise UsageError(
                f"[{table}] cert_file {tls.cert_file} cannot be used: {error}. Check it, key_file and key_password."
            ) from None
    return context


def connection_advice(error: BaseException, table: str, peer: str) -> str:
    """Say why a connection failed, and what to do. `table` is such as "pacs", and `peer` such as "PACS"."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"Its certificate is not trusted ({error.verify_message}). Check [{table}.tls] ca_file and server_name."
    if isinstance(error, ssl.SSLError):
        return (
            f"The TLS handshake failed ({error.reason}). Ask the {peer} administrator whether this port speaks TLS, "
            f"and whether it needs a client certificate in [{table}.tls] cert_file."
        )
    return (
        f"{getattr(error, 'strerror', None) or error}. Check its address in [{table}], and ask the {peer} "
        "administrator whether it is running and a firewall lets this machine through."
    )
