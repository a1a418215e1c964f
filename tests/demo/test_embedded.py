import subprocess
import sys

import pytest

from screening.demo.embedded import EmbeddedPacs
from screening.errors import ArchiveError
from tests.pacs.studies import PIXELS, assert_as_stored, check, found, photograph, result, retrieved, send, uids
from tests.support.needs import program
from tests.support.servers import file_bytes


def test_a_night_a_late_image_and_a_restart():
    photographs = [photograph(1, 1), photograph(1, 2, picture=PIXELS), photograph(2, day=None)]
    with EmbeddedPacs(photographs[:2]) as pacs:
        assert found(pacs.settings) == uids(photographs[:2])
        send(pacs.settings, file_bytes(result()))
    with pytest.raises(ArchiveError, match="Connection refused"):
        check(pacs.settings)
    pacs.add(photographs[2])
    with pacs:
        assert found(pacs.settings) == uids(photographs)
        assert_as_stored(retrieved(pacs.settings, photographs), photographs)
    assert uids(pacs.datasets) == uids([*photographs, result()])


def test_answers_dcmtks_echo():
    with EmbeddedPacs() as pacs:
        settings = pacs.settings
        command = [program("echoscu"), "-aec", settings.called_ae, settings.host, str(settings.port)]
        assert subprocess.run(command, timeout=60).returncode == 0


def test_opening_an_archive_does_not_load_torch():
    code = "import sys, screening.pacs.connect; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
