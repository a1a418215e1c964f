"""What the DIMSE and DICOMweb archives share: everything but the requests themselves."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import date
from io import BytesIO

from screening.pacs.archive import InstanceRef, Retrieved, Survey
from screening.pacs.arrivals import Arrivals
from screening.pacs.faults import BrokenRequestError, ObjectRefusedError, StalledError
from screening.pacs.headers import read_row
from screening.pacs.retrieval import Retriever
from screening.pacs.search.contents import ref_of
from screening.pacs.search.rows import Answer, Query
from screening.pacs.search.splitting import StudyQuery, refused
from screening.pacs.search.survey import QuerySurvey, holds
from screening.settings.pacs import PacsSettings, SelectSettings


class QueriedArchive(ABC):
    """An archive that answers queries. Subclasses make the requests."""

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

    @contextmanager
    def survey(self, longest: int = 0) -> Iterator[Survey]:
        with closing(self):
            yield QuerySurvey(self._search_patiently, self._select, self.pacs.undated_search_limit, longest)

    def retrieve(self, refs: Sequence[InstanceRef]) -> Iterator[Retrieved]:
        with closing(self):
            yield from self._retriever.retrieve(refs)

    def send(self, data: bytes, more: bool = False) -> None:
        reused, self._kept_open = self._kept_open, False
        try:
            self.store(data)
            self._kept_open = more
        except ObjectRefusedError:
            # Some archives refuse what they have already, such as our own earlier try, whose confirmation was lost.
            ref = ref_of(read_row(BytesIO(data)))
            if not (all(ref.uids) and holds(self.search, ref)):
                raise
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
        """Whether the archive may hold an instance. False only if a query is answered in full, and without it."""
        return holds(self.search, ref) is not False

    def _search_patiently(self, query: Query) -> Answer:
        """Make a query, and once more if it breaks off: one dropped connection must not end the night's search."""
        try:
            return self.search(query)
        except StalledError:
            raise
        except BrokenRequestError:
            return self.search(query)

    def _check_search(self) -> None:
        # A query, since archives answer a C-ECHO from callers that they will tell nothing.
        today = date.today()
        answer = self.search(Query("STUDY", StudyQuery("OP", (today, today)).keys))
        if answer.cut and not answer.rows:
            raise refused(answer)

    @abstractmethod
    def search(self, query: Query) -> Answer:
        """Make one query."""

    @abstractmethod
    def fetch(self, arrivals: Arrivals) -> str:
        """Make one request, as `retrieval.Fetch` describes it."""

    @abstractmethod
    def store(self, data: bytes) -> None:
        """Make one request, and return only once the archive has confirmed the object."""

    @abstractmethod
    def close(self) -> None:
        """Let go of the connection. The archive can be used again afterwards."""
