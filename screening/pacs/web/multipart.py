"""The multipart/related bodies of WADO-RS and STOW-RS."""

import secrets
from email.message import Message

DICOM = 'multipart/related; type="application/dicom"'


def pack(data: bytes) -> tuple[str, bytes]:
    """The content type and the body for one DICOM file."""
    boundary = secrets.token_hex(16)
    head = f"--{boundary}\r\nContent-Type: application/dicom\r\n\r\n"
    return f"{DICOM}; boundary={boundary}", b"".join([head.encode(), data, f"\r\n--{boundary}--\r\n".encode()])


def unpack(content_type: str, body: bytes) -> list[bytes]:
    """The parts that are complete. Some servers answer with the bare file."""
    header = Message()
    header["Content-Type"] = content_type
    if header.get_content_type() == "application/dicom":
        return [body]
    boundary = header.get_boundary()
    if header.get_content_type() != "multipart/related" or not boundary:
        return []
    parts = (b"\r\n" + body).split(f"\r\n--{boundary}".encode())[1:-1]
    return [part.partition(b"\r\n\r\n")[2] for part in parts]
