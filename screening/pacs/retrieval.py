"""One answer for each instance asked for, whatever the archive claims to have sent."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from screening.errors import ArchiveError
from screening.pacs.archive import InstanceRef, Retrieved
from screening.pacs.faults import BrokenRequestError, StalledError
from screening.pacs.search.rows import UID_KEYS, Row, is_uid
from screening.pacs.search.splitting import Search

Fetch = Callable[[Sequence[InstanceRef], dict[str, bytes]], str]
"""Request instances of one series, put those that arrive in the dictionary, and say why any others did not."""

GONE = "The archive no longer holds the instance."
_BROKEN_IN_A_ROW = 3


def keys_of(ref: InstanceRef) -> Row:
    return dict(zip(UID_KEYS.values(), (ref.study_uid, ref.series_uid, ref.instance_uid), strict=True))


def too_large(max_object_mb: int) -> str:
    return f"The object is larger than [pacs] max_object_mb, which is {max_object_mb}."


class Reconciler:
    """Tells an instance that fails from an archive that does.

    A broken request is blamed on its instances only if the archive still answers queries and has delivered others.
    So one damaged object cannot block every night, and an outage is not booked as a thousand failed images.
    """

    def __init__(self, fetch: Fetch, search: Search, batch: int) -> None:
        self._fetch = fetch
        self._search = search
        self._batch = batch
        self._has_delivered = False

    def retrieve(self, refs: Sequence[InstanceRef]) -> Iterator[Retrieved]:
        by_series = defaultdict(list)
        for ref in refs:
            if all(map(is_uid, keys_of(ref).values())):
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
        arrived: dict[str, bytes] = {}
        cause: str | BrokenRequestError
        try:
            cause = self._fetch(refs, arrived)
        except BrokenRequestError as error:
            cause = error
        arrived = dict(arrived)  # A late delivery must not be both answered and asked for again.
        self._has_delivered |= bool(arrived)
        yield from (Retrieved(ref, arrived[ref.instance_uid]) for ref in refs if ref.instance_uid in arrived)

        for ref in (ref for ref in refs if ref.instance_uid not in arrived):
            if len(refs) > 1 and (arrived or not isinstance(cause, StalledError)):
                # One bad instance can end a request for several, so each gets a request of its own.
                yield from self._request([ref], broken)
            elif self._is_gone(ref):
                yield Retrieved(ref, failure=GONE)
            elif isinstance(cause, BrokenRequestError):
                broken.append((ref, cause))
            else:
                yield Retrieved(ref, failure=cause)

    def _is_gone(self, ref: InstanceRef) -> bool:
        """Raises if the archive is down."""
        answer = self._search("IMAGE", keys_of(ref))
        return not answer.rows and not answer.cut
