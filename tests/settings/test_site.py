import pickle
from datetime import time
from pathlib import Path

import pytest

from screening.errors import UsageError
from screening.settings.site import load_settings

PACS = '[pacs]\nhost = "127.0.0.1"\nport = 4242\ncalled_ae = "ORTHANC"\ncalling_ae = "SCREENING"\n'


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "screening.toml").write_text(text)
        return load_settings(tmp_path / "screening.toml")

    return load


def test_the_defaults_are_safe(load, tmp_path):
    settings = load(PACS)
    assert (settings.data_dir, settings.reports_dir) == (tmp_path / "site", tmp_path / "site" / "reports")
    assert (settings.send.kinds, settings.retention.days, settings.database.url) == ((), None, None)
    assert pickle.loads(pickle.dumps(settings)) == settings


def test_paths_start_from_the_file_and_options_from_the_working_folder(load, tmp_path):
    settings = load(f'data_dir = "/var/a"\nreports_dir = "b"\n{PACS}[pacs.tls]\nca_file = "c"\n[model]\ndir = "~/d"')
    assert (settings.data_dir, settings.reports_dir) == (Path("/var/a"), tmp_path / "b")
    assert (settings.pacs.tls.ca_file, settings.model.dir) == (tmp_path / "c", Path.home() / "d")
    assert settings.with_model(Path("e"), "cpu").model.dir == Path.cwd() / "e"
    assert settings.with_model(None, None) == settings


def test_secrets_come_from_the_environment_and_are_not_printed(load, monkeypatch):
    monkeypatch.setenv("SCREENING_DATABASE__URL", "postgresql://a:hunter2@b/c")
    monkeypatch.setenv("SCREENING_PACS__PASSWORD", "1234")
    monkeypatch.setenv("SCREENING_DATA", "not a setting")
    settings = load('[pacs]\nprotocol = "dicomweb"\nurl = "https://localhost/a"\nusername = "a"\n[database]\nurl = "x"')
    assert settings.database.url.get_secret_value().endswith("@b/c")
    assert settings.pacs.password.get_secret_value() == "1234"
    assert "hunter2" not in repr(settings) and "1234" not in repr(settings.pacs)


@pytest.mark.parametrize("written", ['"6:30"', '"06:30"', "06:30:00"])
def test_the_stop_time(load, written):
    assert load(f"{PACS}[run]\nstop_at = {written}").run.stop_at == time(6, 30)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "pacs: Field required"),
        ("[pacs", "not valid TOML"),
        (f'data_dri = "hunter2"\n{PACS}', "data_dri: unknown key; did you mean data_dir?"),
        (f'_env_file = "hunter2"\n{PACS}', "_env_file: unknown key"),
        (f"data_dir = 5\n{PACS}", "data_dir: "),
        (f'{PACS}pasword = "hunter2"', "pacs.pasword: unknown key; did you mean password?"),
        (f'{PACS}[pacs.tls]\nkey = "hunter2"', "pacs.tls.key: unknown key"),
        (f"{PACS}[send]\nPDF = true", "send.PDF: unknown key"),
        (f"{PACS}[run]\nstop_at = 6", 'write the time as "06:00"'),
        (f'{PACS}[run]\nstop_at = "06:00Z"', "without a zone"),
        (f'{PACS}[run]\ncharset = "gbk?"', "give a DICOM term"),
        (f"{PACS}[retention]\ndays = 30", "screened again"),
        ('[pacs]\nprotocol = "folder"\nfolder = "a"\n[send]\npdf = true', "needs pacs.send_folder"),
        (f"{PACS}[referral]\nvcdr = 70", "referral.vcdr: "),
    ],
)
def test_a_mistake_is_named_by_its_key_and_not_by_its_value(load, text, words):
    with pytest.raises(UsageError) as raised:
        load(text)
    assert words in str(raised.value) and "hunter2" not in str(raised.value)


def test_a_missing_file_points_to_init(tmp_path):
    with pytest.raises(UsageError, match="screening init"):
        load_settings(tmp_path / "none.toml")


def test_a_misspelt_key_in_an_optional_table_gets_a_suggestion(load):
    with pytest.raises(UsageError, match="did you mean ca_file"):
        load(f'{PACS}[pacs.tls]\ncafile = "c"')
