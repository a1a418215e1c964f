"""HL7's delimited text.

It is written here because hl7apy leaves line breaks, and whatever looks like an escape sequence, unescaped, and takes
longer over one message than the job does over a photograph.
"""

from collections.abc import Iterable, Mapping

DELIMITERS = "^~\\&"
"""MSH-2: between components and repetitions, around escapes, and between subcomponents."""

Component = str | tuple[str, ...]
Value = str | tuple[Component, ...]
Field = Value | list[Value]
"""Text; a tuple of components, each of which may be a tuple of subcomponents; or a list of repetitions."""

_ESCAPES = str.maketrans(
    {"|": "\\F\\", "^": "\\S\\", "~": "\\R\\", "\\": "\\E\\", "&": "\\T\\"}
    | {chr(code): f"\\X{code:02X}\\" for code in range(ord(" "))}
)


def segment(name: str, fields: Mapping[int, Field]) -> str:
    """Encode a segment from its fields, by their numbers in the standard."""
    # MSH-1 is the field separator itself.
    start, first = (f"MSH|{DELIMITERS}", 3) if name == "MSH" else (name, 1)
    return _join("|", [start, *(_field(fields.get(number, "")) for number in range(first, max(fields) + 1))]) + "\r"


def _field(field: Field) -> str:
    return _join("~", (_nested(value, "^&") for value in (field if isinstance(field, list) else [field])))


def _nested(value: Value, separators: str) -> str:
    if isinstance(value, tuple):
        return _join(separators[0], (_nested(part, separators[1:]) for part in value))
    # Two quotation marks alone would tell the receiver to delete what it has.
    return '\\X22\\"' if value == '""' else value.translate(_ESCAPES)


def _join(separator: str, parts: Iterable[str]) -> str:
    return separator.join(parts).rstrip(separator)
