"""Keep patients out of the network libraries' logs. `screening.imaging.decode` does the same for pydicom."""

import logging

from pynetdicom import _config


def quieten_libraries() -> None:
    """Silence the libraries, which quote identifiers and URLs. What matters is raised in this package's own words."""
    _config.LOG_HANDLER_LEVEL = "none"
    _config.LOG_REQUEST_IDENTIFIERS = _config.LOG_RESPONSE_IDENTIFIERS = False
    for name in ("pynetdicom", "urllib3"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
