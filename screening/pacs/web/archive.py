"""An archive that is reached by QIDO-RS, WADO-RS and STOW-RS."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlencode

from pydicom.tag import Tag

from screening.errors import ArchiveError
from screening.pacs.arrivals import FOREIGN, Arrivals
from screening.pacs.faults import BrokenRequestError, ObjectRefusedError
from screening.pacs.queried import QueriedArchive
from screening.pacs.retrieval import too_large
from screening.pacs.search.rows import RETURN_KEYS, Answer, Level, Row, is_uid
from screening.pacs.statuses import DUPLICATE
from screening.pacs.web import multipart
from screening.pacs.web.endpoint import Endpoint, Response
from screening.settings.pacs import PacsSettings, SelectSettings

_JSON = {"Accept": "application/dicom+json"}
# Without the wildcard, servers decompress, and some change the colours as they do.
_AS_STORED = {"Accept": f"{multipart.DICOM}; transfer-syntax=*"}
_COLLECTIONS: dict[Level, str] = {"STUDY": "studies", "SERIES": "series", "IMAGE": "instances"}
_MORE_RESULTS = re.compile(r"additional results|exceed", re.IGNORECASE)
_INSTANCE_FAILURES = (404, 410, 500)
_NOT_SENT = "The archive did not send the instance (HTTP {}). It may be offline or damaged."
_OBJECT_REFUSALS = (400, 409, 413, 415, 422)


class WebArchive(QueriedArchive):
    """Holds at most one connection. Instances are fetched one by one, and never parsed and written again."""

    def __init__(self, pacs: PacsSettings, select: SelectSettings) -> None:
        super().__init__(pacs, select)
        self._endpoint = Endpoint(pacs)
        self._name = self._endpoint.name

    def close(self) -> None:
        self._endpoint.close()

    def search(self, level: Level, keys: Row) -> Answer:
        filters = dict(keys)
        parents = [filters.pop(key) for key in ("StudyInstanceUID", "SeriesInstanceUID") if key in filters]
        if not all(map(is_uid, parents)):
            return Answer((), "a malformed UID")
        query = urlencode(
            [*filters.items(), ("includefield", ",".join(RETURN_KEYS[level]))], safe="*,", quote_via=quote
        )
        response = self._endpoint.request("QIDO-RS", f"{_path(parents)}/{_COLLECTIONS[level]}?{query}", _JSON)
        if response.status == 204 or (response.status == 404 and parents):
            return Answer(())
        if response.status in (400, 413) or response.body is None:
            return Answer((), "too large an answer" if response.body is None else f"HTTP {response.status}")
        if response.status != 200:
            raise ArchiveError(self._failed("QIDO-RS", response))
        try:
            rows = tuple(_row(match, RETURN_KEYS[level]) for match in _matches(response.body))
        except (ValueError, TypeError, AttributeError):
            raise ArchiveError(
                f"{self._name} does not answer in DICOM JSON. Check that [pacs] url is the root of the service."
            ) from None
        return Answer(rows, "more results" if _MORE_RESULTS.search(response.headers.get("Warning", "")) else None)

    def fetch(self, arrivals: Arrivals) -> str:
        (ref,) = arrivals.refs
        cause = self._fetch(arrivals, ref.uids, ref.instance_uid)
        # A server that holds several instances under one UID sends another, or none. It may still know the study.
        if arrivals.missing and cause in (FOREIGN, _NOT_SENT.format(404)) and self.holds(ref):
            with suppress(BrokenRequestError):
                self._fetch(arrivals, ref.uids[:1])
        return cause

    def _fetch(self, arrivals: Arrivals, uids: Sequence[str], instance_uid: str | None = None) -> str:
        response = self._endpoint.request("WADO-RS", _path(uids), _AS_STORED)
        if response.status in _INSTANCE_FAILURES:
            return _NOT_SENT.format(response.status)
        if response.status != 200:
            raise BrokenRequestError(self._failed("WADO-RS", response))
        if response.body is None:
            return too_large(self.pacs.max_object_mb)
        parts = multipart.unpack(response.headers.get("Content-Type", ""), response.body)
        if not parts:
            raise BrokenRequestError(
                f"{self._name} answers WADO-RS without a whole DICOM file. Ask its administrator to look into it."
            )
        for part in parts:
            arrivals.offer(part, instance_uid)
        return FOREIGN

    def store(self, data: bytes) -> None:
        content_type, body = multipart.pack(data)
        response = self._endpoint.request("STOW-RS", "/studies", {**_JSON, "Content-Type": content_type}, body)
        stored, failures = _outcome(response)
        # A duplicate is our own earlier try, whose confirmation was lost.
        if failures == [DUPLICATE]:
            return
        if failures or response.status in _OBJECT_REFUSALS:
            reason = f", reason 0x{failures[0]:04X}" if failures else ""
            raise ObjectRefusedError(
                f"{self._name} refuses an object (HTTP {response.status}{reason}). Switch this kind off under "
                "[send], or ask the PACS administrator to allow it."
            )
        if response.status not in (200, 202):
            raise BrokenRequestError(self._failed("STOW-RS", response))
        if not stored:
            raise ArchiveError(f"{self._name} does not confirm that it stored an object. Check [pacs] url.")

    def _failed(self, service: str, response: Response) -> str:
        if response.status in (404, 405):
            advice = "Check that [pacs] url is the root of the service."
        elif response.status == 403:
            advice = f"Ask the PACS administrator to allow {service} for our credentials."
        else:
            advice = "If this lasts, ask the PACS administrator what its log says."
        return f"{self._name} answers {service} with HTTP {response.status}. {advice}"


def _path(uids: Sequence[str]) -> str:
    return "".join(f"/{name}/{uid}" for name, uid in zip(_COLLECTIONS.values(), uids, strict=False))


def _values(item: Any, keyword: str) -> list[Any]:
    return item.get(f"{Tag(keyword):08X}", {}).get("Value") or []


def _matches(body: bytes) -> list[Any]:
    matches = json.loads(body or "[]")
    if not isinstance(matches, list):
        raise TypeError
    return matches


def _row(match: Any, keywords: Sequence[str]) -> Row:
    texts = {key: "\\".join(str(v).strip(" \0") for v in _values(match, key) if v is not None) for key in keywords}
    return {key: text for key, text in texts.items() if text}


def _outcome(response: Response) -> tuple[bool, list[int]]:
    """Whether the object is listed as stored, and the reasons for failures. Success may list an empty set of these."""
    try:
        answer = json.loads(response.body or "")
        failed = _values(answer, "FailedSOPSequence")
        reasons = [int(next(iter(_values(item, "FailureReason")), 0)) for item in failed]
        return bool(_values(answer, "ReferencedSOPSequence")), reasons
    except (ValueError, TypeError, AttributeError):
        return response.status == 200 and response.body == b"", []
