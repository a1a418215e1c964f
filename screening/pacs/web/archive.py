"""An archive that is reached by QIDO-RS, WADO-RS and STOW-RS."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import quote, urlencode

from pydicom.tag import Tag

from screening.errors import ArchiveError
from screening.pacs.arrivals import FOREIGN, Arrivals
from screening.pacs.faults import BrokenRequestError, ObjectRefusedError
from screening.pacs.queried import QueriedArchive
from screening.pacs.retrieval import too_large
from screening.pacs.search.rows import Answer, Level, Query, Row, is_uid
from screening.pacs.statuses import DUPLICATE
from screening.pacs.web import multipart
from screening.pacs.web.endpoint import Endpoint, Response
from screening.pacs.web.paging import Pager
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
    """An archive with at most one connection. Instances are fetched one by one, and kept byte for byte."""

    def __init__(self, pacs: PacsSettings, select: SelectSettings) -> None:
        super().__init__(pacs, select)
        self._endpoint = Endpoint(pacs)
        self._pager = Pager()
        self._name = self._endpoint.name

    def close(self) -> None:
        self._endpoint.close()

    def search(self, query: Query) -> Answer:
        filters = {key: value.replace("\\", ",") for key, value in query.keys.items()}
        names = {"STUDY": (), "SERIES": ("StudyInstanceUID",), "IMAGE": ("StudyInstanceUID", "SeriesInstanceUID")}
        parents = [filters.pop(key) for key in names[query.level]] if filters.keys() >= {*names[query.level]} else []
        if not all(map(is_uid, parents)):
            return Answer((), "a malformed UID")
        filters["includefield"] = ",".join(query.return_keys)

        def page(limit: int | None, offset: int) -> Answer | None:
            paging = {key: value for key, value in (("limit", limit), ("offset", offset)) if value}
            text = urlencode({**filters, **paging}, safe="*,", quote_via=quote)
            response = self._endpoint.request("QIDO-RS", f"{_path(parents)}/{_COLLECTIONS[query.level]}?{text}", _JSON)
            return None if response.status == 400 else self._answer(response, query, bool(parents))

        return self._pager.read(page, query.most)

    def _answer(self, response: Response, query: Query, has_parents: bool) -> Answer:
        if response.status == 204 or (response.status == 404 and has_parents):
            return Answer(())
        if response.body is None:
            return Answer((), "too large an answer")
        # Only the search for many studies' instances at once may be unknown to a working server.
        if response.status == 413 or (response.status != 200 and query.returned):
            return Answer((), f"HTTP {response.status}")
        if response.status != 200:
            raise ArchiveError(self._failed("QIDO-RS", response))
        try:
            rows = tuple(_row(match, query.return_keys) for match in _matches(response.body))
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
    return item.get(_tag(keyword), {}).get("Value") or []


@cache
def _tag(keyword: str) -> str:
    return f"{Tag(keyword):08X}"


def _matches(body: bytes) -> list[Any]:
    matches = json.loads(body or "[]")
    if not isinstance(matches, list):
        raise TypeError
    return matches


def _row(match: Any, keywords: Sequence[str]) -> Row:
    texts = {key: "\\".join(_text(value) for value in _values(match, key) if value is not None) for key in keywords}
    return {key: text for key, text in texts.items() if text}


def _text(value: Any) -> str:
    return "=".join(map(str, value.values())) if isinstance(value, dict) else str(value).strip(" \0")


def _outcome(response: Response) -> tuple[bool, list[int]]:
    """Whether the object is listed as stored, and the reasons for failures. Success may list an empty set of these."""
    try:
        answer = json.loads(response.body or "")
        failed = _values(answer, "FailedSOPSequence")
        reasons = [int(next(iter(_values(item, "FailureReason")), 0)) for item in failed]
        return bool(_values(answer, "ReferencedSOPSequence")), reasons
    except (ValueError, TypeError, AttributeError):
        return response.status == 200 and response.body == b"", []
