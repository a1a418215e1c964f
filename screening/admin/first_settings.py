"""Writing a site's first settings file."""

import json
import os
import tomllib
from pathlib import Path

from screening.errors import UsageError
from screening.settings.site import parse_settings

_TEMPLATE = """\
# Check this file with `screening doctor`. Relative paths start from its folder.
# docs/settings.md lists every key.

data_dir = {data_dir}  # The database. Only its owner can read it.
# reports_dir = "/srv/glaucoma-reports"  # PDFs for staff; by default inside data_dir.

[pacs]
host = {host}
port = {port}
called_ae = {called_ae}
calling_ae = {calling_ae}  # Ask the PACS administrator to allow C-FIND and C-GET for this title.

[send]
pdf = false  # Set to true to file each report in its study in the PACS.
"""


def write_first_settings(path: Path, **values: str | int) -> None:
    """`values` fill the template. An existing file is never overwritten."""
    # A JSON string or integer is also a TOML one.
    text = _TEMPLATE.format(**{key: json.dumps(value, ensure_ascii=False) for key, value in values.items()})
    parse_settings(tomllib.loads(text), path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "x", encoding="utf-8", opener=lambda file, flags: os.open(file, flags, 0o640)) as file:
            file.write(text)
    except OSError as error:
        advice = " Edit it, or name another with --config." if path.exists() else ""
        raise UsageError(f"{path} was not written: {error.strerror}.{advice}") from None
