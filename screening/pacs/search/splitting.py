"""Complete lists from an archive that caps its answers, whether or not it says so.

A cap is one number, so an answer is whole if the archive has given a longer one. The longest answer so far is always
in doubt, and is asked for again in parts: by date, then by the last characters of the patient ID, and by time of day.
The last two are both needed, since a study without a time, or without an ID, is in no part of one of them.
"""

import string
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import date, timedelta

from screening.errors import ArchiveError
from screening.pacs.search.rows import UID_KEYS, Answer, Level, Row, number_of

Search = Callable[[Level, Row], Answer]

SMALLEST_SILENT_CAP = 3
_WHOLE_DAY = (0, 86399)
_NUMBER_GAP = 20
_LONGEST_ID = 64


class TooManyStudiesError(ArchiveError):
    """A listing went past its limit."""


@dataclass(frozen=True)
class TimeSpan:
    """A study query. Both ends of a range are included."""

    modality: str = ""
    days: tuple[date, date] | None = None
    seconds: tuple[int, int] = _WHOLE_DAY
    patient: str = "*"

    @property
    def keys(self) -> Row:
        keys = {"ModalitiesInStudy": self.modality} if self.modality else {}
        if self.days:
            keys["StudyDate"] = "-".join(day.isoformat().replace("-", "") for day in self.days)
        if self.seconds != _WHOLE_DAY:
            first, last = (f"{s // 3600:02}{s // 60 % 60:02}{s % 60:02}" for s in self.seconds)
            keys["StudyTime"] = f"{first}-{last}.999999"
        if self.patient != "*":
            keys["PatientID"] = self.patient
        return keys

    def by_date(self) -> list["TimeSpan"]:
        if self.days is None or self.days[0] == self.days[1]:
            return []
        first, last = self.days
        middle = first + (last - first) // 2
        return [replace(self, days=(first, middle)), replace(self, days=(middle + timedelta(1), last))]

    def by_time(self) -> list["TimeSpan"]:
        first, last = self.seconds
        if self.days is None or first == last:
            return []
        middle = (first + last) // 2
        return [replace(self, seconds=(first, middle)), replace(self, seconds=(middle + 1, last))]

    def by_patient(self, rows: Iterable[Row], alphabet: str) -> list["TimeSpan"]:
        """By one more character from the end, where serial numbers differ most."""
        if not self.patient.startswith("*") or len(self.patient) >= _LONGEST_ID:
            return []
        ending = self.patient[1:]
        seen = {row.get("PatientID", "").removesuffix(ending)[-1:] for row in rows}
        usable = {char for char in seen if char and char.isascii() and char.isprintable() and char not in "*?\\,"}
        patterns = [f"*{char}{ending}" for char in sorted(usable | set(alphabet))]
        return [replace(self, patient=pattern) for pattern in [*patterns, ending] if pattern]


class Lister:
    """Lists studies, series and instances. It remembers answers, so it serves one search only."""

    def __init__(self, search: Search) -> None:
        self._search = search
        self._answers: dict[TimeSpan, Answer] = {}
        self._longest: dict[Level, int] = dict.fromkeys(UID_KEYS, 0)
        self._cap: int | None = None
        self._limit: int | None = None
        self.seen: dict[str, Row] = {}
        """Every study in any answer so far."""

    def list_studies(self, window: TimeSpan, limit: int | None = None) -> bool:
        """Add the window's studies to `seen`, and say whether each has turned up in an answer that was not capped.

        Raises TooManyStudiesError once `limit` studies have been seen without reaching the end.
        """
        self._limit = limit
        cap = self._cap
        answers = self._explore(window)
        if self._cap != cap:
            # Until a cap shows itself, the parts are a cheap sample that only serves to reveal it.
            answers = self._explore(window)
        proven = _uids(answer for answer in answers if not self._is_capped(answer))
        return proven == _uids(answers)

    def members(self, level: Level, parents: Row, count: int | None) -> dict[str, Row] | None:
        """The series of a study or the instances of a series by UID, or None if some are out of reach.

        `count` is how many the archive says there are. A capped list is asked for again, a number at a time.
        """
        answer = self._ask(level, parents)
        rows = _by_uid(level, answer)
        if not rows and not answer.cut:
            # An order can be a study without series, but nothing is a series without instances.
            return rows if count == 0 or (count is None and level == "SERIES") else None
        short = len(rows) < count if count else len(rows) == self._cap
        if not answer.cut and not (short and self._in_doubt(level, answer)):
            return rows
        key = "SeriesNumber" if level == "SERIES" else "InstanceNumber"
        found: dict[str, Row] = {}
        whole = bool(rows)
        waiting = {0, *(number for row in rows.values() if (number := number_of(row.get(key))) is not None)}
        asked: set[int] = set()
        while waiting and not (count and len(rows | found) >= count):
            number = min(waiting)
            asked.add(number)
            part = self._ask(level, {**parents, key: str(number)})
            news = _by_uid(level, part).keys() - found.keys()
            found |= _by_uid(level, part)
            whole &= not part.cut and len(part.rows) < len(rows)
            if news or number == 0:
                waiting |= set(range(max(number - _NUMBER_GAP, 0), number + _NUMBER_GAP + 1))
            waiting -= asked
        whole = len(rows | found) >= count if count else whole and rows.keys() <= found.keys()
        return rows | found if whole else None

    def _ask(self, level: Level, keys: Row) -> Answer:
        answer = self._search(level, keys)
        self._longest[level] = max(self._longest[level], len(answer.rows))
        return answer

    def _answer(self, window: TimeSpan) -> Answer:
        if window not in self._answers:
            if self._limit is not None and len(self.seen) > self._limit:
                raise TooManyStudiesError(f"It holds more than {self._limit} studies.")
            answer = self._answers[window] = self._ask("STUDY", window.keys)
            self.seen |= _by_uid("STUDY", answer)
        return self._answers[window]

    def _in_doubt(self, level: Level, answer: Answer) -> bool:
        return bool(answer.cut) or len(answer.rows) >= max(self._longest[level], SMALLEST_SILENT_CAP)

    def _is_capped(self, answer: Answer) -> bool:
        return bool(answer.cut) or len(answer.rows) == self._cap == self._longest["STUDY"]

    def _explore(self, window: TimeSpan) -> list[Answer]:
        """The window's answer and, if that is in doubt, those of its parts."""
        answer = self._answer(window)
        if not self._in_doubt("STUDY", answer):
            return [answer]
        if not answer.rows:
            # Some archives refuse a query with too many matches outright. Others refuse every query.
            parts = window.by_date() or (window.by_time() if window.patient == "*" else [])
            if not parts:
                raise refused(answer)
            return self._explore_parts(answer, parts)
        if answer.cut:
            self._cap = len(answer.rows)

        if window.seconds != _WHOLE_DAY:
            return [answer, *self._explore_parts(answer, window.by_time())]
        answers = self._explore_parts(answer, window.by_date() if window.patient == "*" else [])
        if not answers:
            alphabet = string.digits + (string.ascii_letters if self._is_capped(answer) else "")
            answers = self._explore_parts(answer, window.by_patient(answer.rows, alphabet))
            if window.patient == "*" and (self._is_capped(answer) or _uids(answers) != _uids([answer])):
                answers += self._explore_parts(answer, window.by_time())
        if len(_uids([answer, *answers])) > len(answer.rows):
            self._cap = max(self._cap or 0, len(answer.rows))
        return [answer, *answers]

    def _explore_parts(self, whole: Answer, parts: list[TimeSpan]) -> list[Answer]:
        uids = [_uids([self._answer(part)]) for part in parts]
        if whole.rows and all(each == _uids([whole]) for each in uids):
            return []  # The archive ignores the key that tells the parts apart.
        # Two parts have the same matches only where the archive ignores case.
        distinct = [part for index, part in enumerate(parts) if not uids[index] or uids[index] not in uids[:index]]
        return [answer for part in distinct for answer in self._explore(part)]


def refused(answer: Answer) -> ArchiveError:
    return ArchiveError(f"The archive refuses a search ({answer.cut}). Ask its administrator to allow it.")


def _uids(answers: Iterable[Answer]) -> set[str]:
    return {uid for answer in answers for uid in _by_uid("STUDY", answer)}


def _by_uid(level: Level, answer: Answer) -> dict[str, Row]:
    key = UID_KEYS[level]
    if not all(key in row for row in answer.rows):
        raise ArchiveError(f"The archive lists a match without its {key}. Ask its administrator to look into it.")
    return {row[key]: row for row in answer.rows}
