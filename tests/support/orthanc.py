"""A real Orthanc with its DICOMweb plugin, in a temporary folder and on free ports.

Orthanc 1.10 cannot bind to one address. So it refuses HTTP from other machines, and on its DICOM port answers
only the AE title SCREENING from loopback.
"""

import json
from io import BytesIO
from pathlib import Path

import pytest
import urllib3
from pydicom import dcmread

from screening.settings.pacs import PacsSettings
from tests.support.needs import program
from tests.support.servers import HOST, ServerProgram, file_bytes, free_ports

PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")


class Orthanc(ServerProgram):
    """`with Orthanc(datasets, LimitFindResults=10) as orthanc`: keywords are Orthanc's own options."""

    def __init__(self, datasets=(), *, modality=None, **options):
        self._program = program("Orthanc")
        if not PLUGIN.exists():
            pytest.skip("Orthanc's DICOMweb plugin is not installed")
        self.port, self.http_port, self.listener_port = free_ports(3)
        self.options = options
        self._modality = {"AET": "SCREENING", "Host": HOST, "Port": self.listener_port, **(modality or {})}
        self._datasets = datasets

    def __enter__(self):
        super().__enter__()
        try:
            self.upload(*self._datasets)
        except BaseException:
            self.__exit__()
            raise
        return self

    @property
    def settings(self):
        return self.settings_for("c-get")

    def settings_for(self, protocol, **changes):
        if protocol == "dicomweb":
            table = {"url": f"http://{HOST}:{self.http_port}/dicom-web"}
        else:
            table = {"host": HOST, "port": self.port, "called_ae": "ORTHANC", "listener": {"port": self.listener_port}}
        return PacsSettings(protocol=protocol, **{**table, **changes})

    def upload(self, *objects):
        """Datasets, or the bytes of DICOM files."""
        for each in objects:
            self.request("POST", "/instances", each if isinstance(each, bytes) else file_bytes(each))

    @property
    def datasets(self):
        return [dcmread(BytesIO(self.request("GET", f"/instances/{key}/file"))) for key in self._keys().values()]

    @property
    def instance_uids(self):
        return set(self._keys())

    def delete(self, instance_uid):
        self.request("DELETE", f"/instances/{self._keys()[instance_uid]}")

    def delete_study(self, study_uid):
        for study in json.loads(self.request("POST", "/tools/lookup", study_uid)):
            self.request("DELETE", study["Path"])

    def request(self, method, path, body=None):
        users = [f"{name}:{password}" for name, password in self.options.get("RegisteredUsers", {}).items()]
        headers = urllib3.make_headers(basic_auth=users[0] if users else None)
        with urllib3.HTTPConnectionPool(HOST, self.http_port, timeout=60, retries=False) as pool:
            response = pool.request(method, path, body=body, headers=headers)
        assert response.status == 200, response.data
        return response.data

    def command(self):
        configuration = {
            "StorageDirectory": str(self.folder / "storage"),
            "IndexDirectory": str(self.folder / "storage"),
            "Plugins": [str(PLUGIN)],
            "DicomWeb": {"Enable": True, "Root": "/dicom-web/"},
            "HttpPort": self.http_port,
            "HttpThreadsCount": 8,
            "RemoteAccessAllowed": False,
            "AuthenticationEnabled": "RegisteredUsers" in self.options,
            "DicomAet": "ORTHANC",
            "DicomPort": self.port,
            "DicomCheckCalledAet": True,
            "DicomCheckModalityHost": True,
            "DicomAlwaysAllowStore": False,
            "DicomModalities": {"screening": self._modality},
            "SyncStorageArea": False,
            "SaveJobs": False,
            **self.options,
        }
        (self.folder / "orthanc.json").write_text(json.dumps(configuration))
        return [self._program, "orthanc.json"]

    def is_ready(self):
        try:
            return bool(self.request("GET", "/system"))
        except urllib3.exceptions.HTTPError:
            return False

    def _keys(self):
        instances = json.loads(self.request("GET", "/instances?expand"))
        return {each["MainDicomTags"]["SOPInstanceUID"]: each["ID"] for each in instances}
