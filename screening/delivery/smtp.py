"""Handing a mail to the site's SMTP server."""

import smtplib
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from email.message import EmailMessage
from email.utils import formatdate, make_msgid, parseaddr

from screening.errors import ScreeningError
from screening.settings.mail import MailSettings, Security
from screening.settings.tls import TlsSettings, tls_context


def send_mail(settings: MailSettings, subject: str, text: str) -> list[str]:
    """Send plain text, and return the recipients that the server refused. Raises if nobody gets it."""
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = settings.sender, ", ".join(settings.to), subject
    message["Date"], message["Auto-Submitted"] = formatdate(localtime=True), "auto-generated"
    message["Message-ID"] = make_msgid(domain=parseaddr(settings.sender)[1].rpartition("@")[2])
    message.set_content(text, cte="quoted-printable" if not text.isascii() else "7bit")
    with _session(settings) as server:
        return [*server.send_message(message)]


def check_mail_server(settings: MailSettings) -> str:
    """Try the connection, the login and each address, without sending a mail."""
    with _session(settings) as server:
        code, _ = server.mail(parseaddr(settings.sender)[1])
        refused = [each for each in settings.to if server.rcpt(parseaddr(each)[1])[0] // 100 != 2]
    if refused:
        whom = ", ".join(refused) if code // 100 == 2 else settings.sender
        raise ScreeningError(f"{_name(settings)} refuses {whom}. Check [mail], and ask the mail administrator.")
    return f"{_name(settings)} accepts the sender and all recipients."


@contextmanager
def _session(settings: MailSettings) -> Iterator[smtplib.SMTP]:
    context = tls_context(TlsSettings(ca_file=settings.ca_file), "mail")
    security = settings.security or (Security.TLS if settings.port == smtplib.SMTP_SSL_PORT else None)
    try:
        if security == Security.TLS:
            server: smtplib.SMTP = smtplib.SMTP_SSL(
                settings.host, settings.port, timeout=settings.timeout_s, context=context
            )
        else:
            server = smtplib.SMTP(settings.host, settings.port, timeout=settings.timeout_s)
        with closing(server):
            server.ehlo_or_helo_if_needed()
            if security == Security.STARTTLS or (not security and (settings.password or server.has_extn("starttls"))):
                server.starttls(context=context)
                server.ehlo()
            if settings.username and settings.password:
                server.login(settings.username, settings.password.get_secret_value())
            yield server
            with suppress(OSError):  # The mail has been taken, however the goodbye goes.
                server.quit()
    except (OSError, UnicodeError) as error:
        raise ScreeningError(f"{_name(settings)} {_cause(error)}") from None


def _cause(error: Exception) -> str:
    match error:
        case smtplib.SMTPAuthenticationError():
            return "refuses the login. Check username and password in [mail]."
        case smtplib.SMTPRecipientsRefused():
            return "refuses every recipient. Check to in [mail], and whether this machine may send through it."
        case smtplib.SMTPResponseException():
            return f"answers {error.smtp_code}. Ask the mail administrator what its log says."
        case ssl.SSLCertVerificationError():
            return f"has a certificate that is not trusted ({error.verify_message}). Check ca_file in [mail]."
        case UnicodeError():
            return "cannot be used: host, username and password in [mail] take only ASCII characters."
    reason = str(getattr(error, "strerror", None) or error).rstrip(".")
    return f"cannot be used: {reason}. Check host, port and security in [mail]."


def _name(settings: MailSettings) -> str:
    return f"The mail server at {settings.host}:{settings.port}"
