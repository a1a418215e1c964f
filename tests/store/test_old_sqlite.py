import sqlite3

import pytest

from tests.support.site import on_sqlite


@on_sqlite
@pytest.mark.parametrize("name", ["doctor", "run"])
def test_an_old_sqlite_is_named_with_the_way_out(site, command, monkeypatch, name):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.34.1")
    code, out, errors = command(name, "--config", site.config)
    assert code and "SQLite 3.34.1" in out + errors and "database.url" in out + errors
