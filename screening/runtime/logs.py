"""Logs on standard error, as text or as JSON lines. They name UIDs and never a patient."""

import json
import logging
import sys
import traceback
import warnings
from datetime import datetime
from pathlib import Path


class _Handler(logging.Handler):
    def __init__(self, log_format: str) -> None:
        super().__init__()
        self.log_format = log_format

    def emit(self, record: logging.LogRecord) -> None:
        moment = datetime.fromtimestamp(record.created).astimezone()
        level, message, fields = record.levelname.lower(), record.getMessage(), getattr(record, "fields", {})
        if self.log_format == "json":
            entry = {"time": moment.isoformat(timespec="milliseconds"), "level": level, "message": message, **fields}
            line = json.dumps(entry, default=str)
        else:
            line = " ".join([f"{moment:%H:%M:%S} {level:7} {message}", *(f"{k}={v}" for k, v in fields.items())])
        try:
            # Looked up now, because a progress bar swaps the stream to keep its place.
            sys.stderr.write(line + "\n")
            sys.stderr.flush()
        except OSError:
            self.handleError(record)


def configure_logs(log_format: str) -> None:
    """Show this package's messages only: the DICOM libraries' logs and warnings quote patients' names."""
    warnings.simplefilter("ignore")
    logging.getLogger().handlers = [logging.NullHandler()]
    own = logging.getLogger("screening")
    own.handlers = [_Handler(log_format)]
    own.setLevel(logging.INFO)


def describe_unexpected(error: BaseException) -> str:
    """An unexpected error's type and place. Its message may quote a header, so that is left out."""
    frames = traceback.extract_tb(error.__traceback__)[-3:]
    places = ", ".join(f"{'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno}" for frame in frames)
    cause = f" ({error.strerror})" if isinstance(error, OSError) and error.strerror else ""
    return f"Unexpected {type(error).__name__}{cause} at {places}."
