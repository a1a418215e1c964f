"""Alembic's migrations. Revisions are numbered in order: 0001, 0002 and so on."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection


def configuration(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def upgrade(connection: Connection) -> None:
    """Bring the schema up to date, inside the caller's transaction."""
    if connection.dialect.name == "postgresql":
        # Indexing a large table may take longer than any of a night's statements.
        connection.exec_driver_sql("SET LOCAL statement_timeout = 0")
    command.upgrade(configuration(connection), "head")
