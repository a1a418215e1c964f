import re
import tomllib
from pathlib import Path

import pytest
from pydantic import ValidationError

from screening.settings.pacs import ListenerSettings, PacsSettings, SelectSettings
from screening.settings.tls import TlsSettings

DIMSE = {"host": "pacs.test", "called_ae": "PACS"}
WEB = {"protocol": "dicomweb", "url": "https://pacs.test/web"}
PLAIN = {**WEB, "url": "http://pacs.test/web"}
MANUAL = (Path(__file__).parents[2] / "docs" / "archives.md").read_text()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({}, "needs host and called_ae"),
        ({"protocol": "folder"}, "needs folder"),
        ({**DIMSE, "url": WEB["url"]}, 'needs protocol = "dicomweb"'),
        ({**DIMSE, "calling_ae": "SEVENTEEN_LETTERS"}, "1 to 16"),
        ({**DIMSE, "called_ae": "A\\B"}, "backslash"),
        ({**DIMSE, "token": "hunter2"}, 'needs protocol = "dicomweb"'),
        ({**DIMSE, "timeout_s": 0}, "greater than 0"),
        ({**DIMSE, "protocol": "c-move", "tls": {}}, "TLS server"),
        ({**DIMSE, "tls": {"verify": False}}, "Extra inputs"),
        ({**WEB, "url": "https://night:hunter2@pacs.test"}, "not in the URL"),
        ({**WEB, "url": "https://night:hunter2"}, "root of the DICOMweb"),
        ({**WEB, "url": "file:///etc"}, "root of the DICOMweb"),
        ({**WEB, "password": "hunter2"}, "both username and password"),
        ({**WEB, "token": "hunter2\nX: y"}, "one line"),
        ({**PLAIN, "token": "hunter2"}, "unencrypted"),
        ({**PLAIN, "tls": {}}, "https"),
    ],
)
def test_wrong_tables_are_explained_without_their_secrets(table, message):
    with pytest.raises(ValidationError, match=message) as caught:
        PacsSettings(**table)
    assert "hunter2" not in str(caught.value)


def test_secrets_are_not_shown():
    assert "hunter2" not in repr(PacsSettings(**PLAIN, token="hunter2", allow_plain_credentials=True))


@pytest.mark.parametrize("table", [DIMSE, WEB, {"protocol": "folder", "folder": "in"}])
def test_settings_survive_being_dumped_and_read_again(table):
    assert PacsSettings(**PacsSettings(**table).model_dump()) == PacsSettings(**table)


def test_c_move_has_one_port_and_so_one_retrieve():
    assert PacsSettings(**DIMSE, max_associations=4).parallel_retrieves == 4
    assert PacsSettings(**DIMSE, max_associations=4, protocol="c-move").parallel_retrieves == 1


def test_an_empty_range_of_ages_is_refused():
    with pytest.raises(ValidationError, match="nobody"):
        SelectSettings(max_age=10)


def test_the_manual_names_every_key_and_its_examples_load():
    for section in (PacsSettings, TlsSettings, ListenerSettings, SelectSettings):
        assert [key for key in section.model_fields if not re.search(rf"[`.]{key}[`\]]", MANUAL)] == []
    for example in re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL):
        for name, table in tomllib.loads(example).items():
            {"pacs": PacsSettings, "select": SelectSettings}[name](**table)
