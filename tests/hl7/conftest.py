from tests.support.record_system import receiver  # noqa: F401
from tests.support.site import command, database_url, postgres, site  # noqa: F401
