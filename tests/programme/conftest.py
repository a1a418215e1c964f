from tests.support.site import command, database_url, postgres, site  # noqa: F401
