"""What the DIMSE and DICOMweb archives share: everything but the requests themselves."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import date

from screening.pacs.archive import FoundStudy, InstanceRef, Retrieved
from screening.pacs.arrivals import Arrivals
from screening.pacs.faults import BrokenRequestError, ObjectRefusedError, StalledError
from screening.pacs.retrieval import Retriever, keys_of
from screening.pacs.search.discovery import discover
from screening.pacs.search.rows import Answer, Level, Row
from screening.pacs.search.splitting import TimeSpan, refused
from screening.settings.pacs import PacsSettings, SelectSettings


class QueriedArchive(ABC):
    batch = 1
    """Instances in one request."""

    def __init__(self, pacs: PacsSettings, select: SelectSettings) -> None:
        self.pacs = pacs
        self._select = select
        self._retriever = Retriever(self.fetch, self.holds, self.batch)
        self._kept_open = False

    def check(self) -> None:
        with closing(self):
            self._check_search()

    def find(self, since: date, until: date) -> Iterator[FoundStudy]:
        with closing(self):
            yield from discover(self.search, self._select, since, until, self.pacs.undated_search_limit)

    def retrieve(self, refs: Sequence[InstanceRef]) -> Iterator[Retrieved]:
        with closing(self):
            yield from self._retriever.retrieve(refs)

    def send(self, data: bytes, more: bool = False) -> None:
        reused, self._kept_open = self._kept_open, False
        try:
            self.store(data)
            self._kept_open = more
        except StalledError:
            raise
        except BrokenRequestError as error:
            if reused:  # Some archives take one object an association.
                return self.send(data, more)
            # If the archive is still there, it chokes on this object, which must not hold up the others.
            self._check_search()
            raise ObjectRefusedError(str(error)) from None
        finally:
            if not self._kept_open:
                self.close()

    def holds(self, ref: InstanceRef) -> bool:
        """False only if a query for the instance is answered in full, and without it."""
        answer = self.search("IMAGE", keys_of(ref))
        return bool(answer.rows or answer.cut)

    def _check_search(self) -> None:
        # A query, since archives answer a C-ECHO from callers that they will tell nothing.
        today = date.today()
        answer = self.search("STUDY", TimeSpan("OP", (today, today)).keys)
        if answer.cut and not answer.rows:
            raise refused(answer)

    @abstractmethod
    def search(self, level: Level, keys: Row) -> Answer:
        """One hierarchical query."""

    @abstractmethod
    def fetch(self, arrivals: Arrivals) -> str:
        """One request, as `retrieval.Fetch` describes it."""

    @abstractmethod
    def store(self, data: bytes) -> None:
        """One request, which returns only once the archive has confirmed the object."""

    @abstractmethod
    def close(self) -> None:
        """The archive can be used again afterwards."""
