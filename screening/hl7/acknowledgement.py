"""Reading the receiver's answer to a message."""

import re
from dataclasses import dataclass

_ACCEPTED = ("AA", "CA")
_REJECTED = ("AE", "AR", "CE", "CR")


@dataclass(frozen=True)
class Acknowledgement:
    """An ACK message, without its free text, in which receivers name patients."""

    control_id: str
    """Of the message that it answers."""
    code: str
    """MSA-1."""
    errors: tuple[str, ...]
    """ERR-3's codes, from HL7 table 0357."""

    @property
    def accepted(self) -> bool:
        return self.code in _ACCEPTED


def read_acknowledgement(data: bytes) -> Acknowledgement | None:
    """Parse an answer, in whichever delimiters and line ends it uses. None if it is no acknowledgement."""
    text = data.decode("utf-8-sig", errors="replace").lstrip()
    if not text.startswith("MSH") or len(text) < len("MSH|^"):
        return None
    segments = [[field.strip() for field in line.split(text[3])] for line in re.split("[\r\n]+", text)]
    errors = [fields[3].partition(text[4])[0] for fields in segments if fields[0] == "ERR" and len(fields) > 3]
    for name, code, control_id, *_ in (fields for fields in segments if len(fields) > 2):
        if name == "MSA" and code in _ACCEPTED + _REJECTED:
            return Acknowledgement(control_id, code, tuple(each for each in errors if re.fullmatch(r"\d{3}", each)))
    return None
