from tests.support.reading import visitor  # noqa: F401
from tests.support.site import command, database_url, postgres, site  # noqa: F401
