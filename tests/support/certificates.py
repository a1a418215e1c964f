"""A throwaway certificate authority, made with the openssl program."""

import ssl
import subprocess

from screening.settings.tls import TlsSettings
from tests.support.needs import program


class Authority:
    def __init__(self, folder):
        self._folder = folder
        self.ca_file, self._ca_key = self._make("ca", "-addext", "keyUsage=critical,keyCertSign")

    def issue(self, name, names="IP:127.0.0.1", password=None):
        """A certificate's file and its key's, for a client or a server."""
        return self._make(
            name,
            *("-CA", self.ca_file, "-CAkey", self._ca_key),
            *("-addext", f"subjectAltName={names}", "-addext", "basicConstraints=CA:FALSE"),
            password=password,
        )

    def settings(self, **changes):
        cert_file, key_file = self.issue("client")
        return TlsSettings(**{"ca_file": self.ca_file, "cert_file": cert_file, "key_file": key_file, **changes})

    def server_context(self, names="IP:127.0.0.1"):
        """It demands a client certificate."""
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=self.ca_file)
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_cert_chain(*self.issue("server", names))
        return context

    def _make(self, name, *options, password=None):
        cert, key = self._folder / f"{name}.pem", self._folder / f"{name}.key"
        command = [program("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        command += ["-passout", f"pass:{password}"] if password else ["-noenc"]
        command += ["-days", "2", "-subj", f"/CN={name}", "-keyout", key, "-out", cert, *options]
        subprocess.run(command, check=True, capture_output=True)
        return cert, key
