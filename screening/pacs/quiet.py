"""Keep patients out of the DICOM libraries' logs and warnings."""

import logging
import warnings

from pydicom import config
from pynetdicom import _config


def quieten_libraries() -> None:
    """They quote identifiers, malformed values and URLs. What matters is raised in this package's own words."""
    _config.LOG_HANDLER_LEVEL = "none"
    _config.LOG_REQUEST_IDENTIFIERS = _config.LOG_RESPONSE_IDENTIFIERS = False
    config.settings.reading_validation_mode = config.IGNORE
    warnings.filterwarnings("ignore", module=r"pydicom\b")
    for name in ("pydicom", "pynetdicom", "urllib3"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
