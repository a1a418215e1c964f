"""Run by Alembic, on the connection that `configuration` gives it."""

from alembic import context

from screening.store.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
