"""DCMTK's archive, on free ports. It cannot bind to one address, so it admits only SCREENING from this machine."""

import socket
import subprocess

from screening.settings.pacs import PacsSettings
from tests.support.needs import program
from tests.support.servers import HOST, ServerProgram, file_bytes, free_ports

CONFIGURATION = """
NetworkTCPPort = {port}
MaxPDUSize = 131072
MaxAssociations = 16
HostTable BEGIN
screening = (SCREENING, {host}, {listener_port})
HostTable END
VendorTable BEGIN
VendorTable END
AETable BEGIN
DCMQRSCP {folder} RW (500, 1024mb) screening
AETable END
"""


class Dcmqrscp(ServerProgram):
    def __init__(self, datasets=(), *options):
        self._programs = program("dcmqrscp"), program("dcmqridx")
        self._datasets = list(datasets)
        self._options = options
        self.port, self.listener_port = free_ports(2)

    def settings_for(self, protocol, **changes):
        table = {"host": HOST, "port": self.port, "called_ae": "DCMQRSCP", "listener": {"port": self.listener_port}}
        return PacsSettings(protocol=protocol, **{**table, **changes})

    def command(self):
        paths = [self.folder / f"{index}.dcm" for index in range(len(self._datasets))]
        for path, dataset in zip(paths, self._datasets, strict=True):
            path.write_bytes(file_bytes(dataset))
        subprocess.run([self._programs[1], self.folder, *paths], check=True, capture_output=True)
        text = CONFIGURATION.format(
            port=self.port,
            host=socket.getnameinfo((HOST, 0), 0)[0],
            listener_port=self.listener_port,
            folder=self.folder,
        )
        (self.folder / "dcmqrscp.cfg").write_text(text)
        return [self._programs[0], "--config", "dcmqrscp.cfg", *self._options]

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0
