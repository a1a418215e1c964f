import pytest
from typer.testing import CliRunner

from screening.cli.main import app


@pytest.fixture
def screening(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
