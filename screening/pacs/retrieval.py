"""One answer for each instance asked for, whatever the archive claims to have sent."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from screening.errors import ArchiveError
from screening.pacs.archive import InstanceRef, Retrieved, StandIn
from screening.pacs.arrivals import FOREIGN, Arrivals
from screening.pacs.faults import BrokenRequestError, StalledError
from screening.pacs.search.rows import is_uid

Fetch = Callable[[Arrivals], str]
"""Request the missing instances, offer what comes to the arrivals, and say why any others did not come."""

GONE = "The archive no longer holds the instance."
_BROKEN_IN_A_ROW = 3


def too_large(max_object_mb: int) -> str:
    return f"The object is larger than [pacs] max_object_mb, which is {max_object_mb}."


class Retriever:
    """Retrieves instances, and tells an instance that fails from an archive that does.

    A broken request is blamed on its instances only if the archive still answers queries and has delivered others.
    So one damaged object cannot block every night, and an outage is not booked as a thousand failed images.
    """

    def __init__(self, fetch: Fetch, holds: Callable[[InstanceRef], bool], batch: int) -> None:
        self._fetch = fetch
        self._holds = holds
        self._batch = batch
        self._has_delivered = False

    def retrieve(self, refs: Sequence[InstanceRef]) -> Iterator[Retrieved]:
        by_series = defaultdict(list)
        for ref in refs:
            if fault := StandIn.of(ref):
                yield Retrieved(ref, failure=fault.value)
            elif all(map(is_uid, ref.uids)):
                by_series[ref.study_uid, ref.series_uid].append(ref)
            else:
                yield Retrieved(ref, failure="The archive lists the instance under a malformed UID.")

        broken: list[tuple[InstanceRef, BrokenRequestError]] = []
        in_a_row = 0
        for series in by_series.values():
            before = len(broken)
            for start in range(0, len(series), self._batch):
                for answer in self._request(series[start : start + self._batch], broken):
                    in_a_row = 0 if answer.data else in_a_row
                    yield answer
            in_a_row += len(broken) > before
            if in_a_row >= _BROKEN_IN_A_ROW:
                break
        if broken and (in_a_row >= _BROKEN_IN_A_ROW or not self._has_delivered):
            raise ArchiveError(str(broken[-1][1]))
        for ref, error in broken:
            yield Retrieved(ref, failure=str(error))

    def _request(
        self, refs: Sequence[InstanceRef], broken: list[tuple[InstanceRef, BrokenRequestError]]
    ) -> Iterator[Retrieved]:
        arrivals = Arrivals(refs)
        cause: str | BrokenRequestError
        try:
            cause = self._fetch(arrivals)
        except BrokenRequestError as error:
            cause = error
        arrived = arrivals.answers
        self._has_delivered |= bool(arrived)
        yield from arrived.values()

        for ref in (ref for ref in refs if ref not in arrived):
            if len(refs) > 1 and (arrived or not isinstance(cause, StalledError)):
                # One bad instance can end a request for several, so each gets a request of its own.
                yield from self._request([ref], broken)
            elif not self._holds(ref):
                yield Retrieved(ref, failure=GONE)
            elif ref in arrivals.mistaken:
                yield Retrieved(ref, failure=FOREIGN)
            elif isinstance(cause, BrokenRequestError):
                broken.append((ref, cause))
            else:
                yield Retrieved(ref, failure=cause)
