"""TLS 1.2 or newer, always verified."""

import ssl

from screening.errors import UsageError
from screening.settings.pacs import TlsSettings


def tls_context(tls: TlsSettings, *, listening: bool = False) -> ssl.SSLContext:
    purpose = ssl.Purpose.CLIENT_AUTH if listening else ssl.Purpose.SERVER_AUTH
    try:
        context = ssl.create_default_context(purpose, cafile=tls.ca_file)
    except OSError as error:
        raise UsageError(f"[pacs.tls] ca_file {tls.ca_file} cannot be read as PEM certificates: {error}") from None
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.verify_mode = ssl.CERT_REQUIRED
    if tls.cert_file:
        # Never None, which would make OpenSSL ask at the terminal.
        password = tls.key_password.get_secret_value() if tls.key_password else ""
        try:
            context.load_cert_chain(tls.cert_file, tls.key_file, password)
        except OSError as error:
            raise UsageError(
                f"[pacs.tls] cert_file {tls.cert_file} cannot be used: {error}. Check it, key_file and key_password."
            ) from None
    return context


def connection_advice(error: BaseException) -> str:
    """The cause of a failed connection, and what to do about it."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"Its certificate is not trusted ({error.verify_message}). Check [pacs.tls] ca_file and server_name."
    if isinstance(error, ssl.SSLError):
        return (
            f"The TLS handshake failed ({error.reason}). Ask the PACS administrator whether this port speaks TLS, "
            "and whether it needs a client certificate in [pacs.tls] cert_file."
        )
    return (
        f"{getattr(error, 'strerror', None) or error}. Check its address in [pacs], and ask the PACS administrator "
        "whether it is running and a firewall lets this machine through."
    )
