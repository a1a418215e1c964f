import os
import stat

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import insert, inspect, text

from screening.errors import ScreeningError, UsageError
from screening.store import tables
from screening.store.database import Database, DatabaseError, DatabaseOutageError
from screening.store.migrations import configuration
from tests.support.postgres import PASSWORD
from tests.support.servers import HOST, free_ports
from tests.support.site import NAME, on_postgresql, on_sqlite


@pytest.fixture
def database(site):
    with Database(site.settings) as database:
        with database.exclusively():
            pass
        yield database


def test_the_migrations_make_exactly_the_tables(database):
    with database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), tables.metadata) == []
        assert ScriptDirectory.from_config(configuration(connection)).get_current_head() == tables.REVISION
    assert database.is_current()


def test_a_migration_that_is_cut_short_leaves_nothing(site, monkeypatch):
    def die(*arguments, **options):
        raise KeyboardInterrupt

    with Database(site.settings) as database:
        with monkeypatch.context() as patch:
            patch.setattr("alembic.op.bulk_insert", die)
            with pytest.raises(KeyboardInterrupt), database.exclusively():
                pass
        with database.reading() as connection:
            assert inspect(connection).get_table_names() == []
    assert site.run().state == "complete"


def test_a_newer_database_is_left_alone(site, database):
    site.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(UsageError, match="newer version"):
        site.run()


def test_errors_quote_no_values(database):
    with pytest.raises(DatabaseError) as raised, database.writing() as connection:
        connection.execute(insert(tables.instances), {"study_id": 1, "patient_name": NAME})
    assert "null" in str(raised.value).lower()
    assert "Testperson" not in str(raised.value)
    assert raised.value.__suppress_context__


def test_text_that_postgresql_would_refuse_is_stored(site, database):
    site.execute(insert(tables.studies).values(study_uid="a\0b\udc80", outcome="incomplete", reasons=[]))
    assert site.table(tables.studies)[0].study_uid == "ab?"


def test_a_second_run_is_turned_away_until_the_first_ends(site, database):
    with database.exclusively(), pytest.raises(ScreeningError, match="Another run") as raised:
        site.run()
    assert raised.value.exit_code == 1
    assert site.run().state == "complete"


@on_postgresql
def test_a_run_on_another_machine_is_turned_away_too(site, database):
    site.configure(data_dir="elsewhere")
    with database.exclusively(), pytest.raises(ScreeningError, match="Another run"):
        site.run()


@on_sqlite
def test_data_dir_becomes_private(site):
    site.settings.data_dir.mkdir(mode=0o755)
    site.run()
    assert stat.S_IMODE(site.settings.data_dir.stat().st_mode) == 0o700


@on_sqlite
def test_an_unreachable_server_is_named_without_its_password(site):
    site.configure(database={"url": f"postgresql://screening:{PASSWORD}@{HOST}:{free_ports(1)[0]}/none"})
    with pytest.raises(DatabaseOutageError, match="refused") as raised:
        site.run()
    assert PASSWORD not in str(raised.value)


@on_sqlite
@pytest.mark.parametrize("url", ["mysql://a:secret@host/b", "secret", "postgresql://host:secret/b"])
def test_a_wrong_url_is_a_usage_error(site, url):
    site.configure(database={"url": url})
    with pytest.raises(UsageError, match=r"database\.url") as raised:
        site.run()
    assert "secret" not in str(raised.value)


@on_sqlite
def test_a_damaged_file_is_an_error_with_its_cause(site):
    site.settings.data_dir.mkdir()
    (site.settings.data_dir / "screening.sqlite").write_text("no database" * 100)
    with pytest.raises(DatabaseError, match="not a database"):
        site.run()


@on_sqlite
def test_root_keeps_out_of_another_users_site(site, monkeypatch):
    site.settings.data_dir.mkdir()
    if os.geteuid() == 0:
        os.chown(site.settings.data_dir, 65534, -1)
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    with pytest.raises(UsageError, match="not as root"):
        site.run()
    assert list(site.settings.data_dir.iterdir()) == []
