"""Complete lists from an archive that caps its answers, whether or not it says so.

A cap is one number, so an answer is whole if the archive has given a longer one. The longest answer so far is always
in doubt, and is asked for again in parts: by date, then by the last characters of the patient ID, and by time of day.
The last two are both needed, since a study without a time, or without an ID, is in no part of one of them.
"""

import string
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import pairwise

from screening.dates import dicom_date
from screening.errors import ArchiveError
from screening.pacs.archive import ALL_DAYS, Days
from screening.pacs.search.rows import (
    MAX_ROWS,
    SMALLEST_SILENT_CAP,
    UID_KEYS,
    Answer,
    Level,
    Query,
    Row,
    Search,
    number_of,
)

_WHOLE_DAY = (0, 86399)
_DAY = timedelta(days=1)
_NUMBER_GAP = 20
_LONGEST_ID = 64


class TooManyStudiesError(ArchiveError):
    """A listing went past its limit."""


@dataclass(frozen=True)
class StudyQuery:
    """A study query. Both ends of a range are included."""

    modality: str = ""
    days: Days | None = None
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

    def by_date(self, rows: Iterable[Row] = ()) -> list["StudyQuery"]:
        """Split where the middle one of these rows is, or else in half."""
        if self.days is None or self.days[0] == self.days[1]:
            return []
        first, last = self.days
        seen = sorted(day for row in rows if (day := dicom_date(row.get("StudyDate"))) and first <= day <= last)
        middle = seen[len(seen) // 2] if seen else first + (last - first) // 2
        starts = (
            {first, middle, middle + _DAY} if seen and middle == seen[0] else {first, middle if seen else middle + _DAY}
        )
        bounds = [*sorted(day for day in starts if day <= last), last + _DAY]
        return [replace(self, days=(start, end - _DAY)) for start, end in pairwise(bounds)]

    def by_time(self) -> list["StudyQuery"]:
        first, last = self.seconds
        if self.days is None or first == last:
            return []
        middle = (first + last) // 2
        return [replace(self, seconds=(first, middle)), replace(self, seconds=(middle + 1, last))]

    def by_patient(self, rows: Iterable[Row], alphabet: str) -> list["StudyQuery"]:
        """Split by one more character from the end, where serial numbers differ most."""
        if not self.patient.startswith("*") or len(self.patient) >= _LONGEST_ID:
            return []
        ending = self.patient[1:]
        seen = {row.get("PatientID", "").removesuffix(ending)[-1:] for row in rows}
        usable = {char for char in seen if char and char.isascii() and char.isprintable() and char not in "*?\\,"}
        patterns = [f"*{char}{ending}" for char in sorted(usable | set(alphabet))]
        return [replace(self, patient=pattern) for pattern in [*patterns, ending] if pattern]


class Lister:
    """Lists studies, series and instances. It remembers answers, so it serves one search only."""

    def __init__(self, search: Search, longest: int = 0) -> None:
        self._search = search
        self._answers: dict[StudyQuery, Answer] = {}
        self._longest: dict[Level, int] = {"STUDY": longest, "SERIES": 0, "IMAGE": 0}
        self._checked = longest
        self._cap: int | None = None
        self._limit: int | None = None
        self._seen: set[str] = set()

    @property
    def longest(self) -> int:
        """The longest list of studies so far, or 0 if the archive caps them."""
        return 0 if self._cap else self._longest["STUDY"]

    def list_studies(self, query: StudyQuery, limit: int | None = None) -> tuple[dict[str, tuple[Row, ...]], bool]:
        """The studies by UID, with a row for each patient, and whether they are sure to be all.

        Raises TooManyStudiesError once `limit` studies have been seen without reaching the end.
        """
        self._limit = limit
        cap = self._cap
        answers = self._explore(query)
        if self._cap != cap:
            # Until a cap shows itself, the parts are a cheap sample that only serves to reveal it.
            answers = self._explore(query)
        if all(map(_is_refusal, answers)):
            raise refused(answers[0])
        studies: dict[str, tuple[Row, ...]] = {}
        for answer in answers:
            studies |= {
                uid: rows for uid, rows in _by_patient(answer).items() if len(rows) >= len(studies.get(uid, ()))
            }
        proven = _uids(answer for answer in answers if not self._is_capped(answer))
        return studies, proven == studies.keys() and not any(map(_is_refusal, answers))

    def members(self, level: Level, parents: Row, count: int | None) -> dict[str, Row] | None:
        """The series of a study or the instances of a series by UID, or None if some are out of reach.

        `count` is how many the archive says there are. A capped list is asked for again, a number at a time.
        """
        answer = self._ask(Query(level, parents))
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
            part = self._ask(Query(level, {**parents, key: str(number)}))
            news = _by_uid(level, part).keys() - found.keys()
            found |= _by_uid(level, part)
            whole &= not part.cut and len(part.rows) < len(rows)
            if news or number == 0:
                waiting |= set(range(max(number - _NUMBER_GAP, 0), number + _NUMBER_GAP + 1))
            waiting -= asked
        whole = len(rows | found) >= count if count else whole and rows.keys() <= found.keys()
        return rows | found if whole else None

    def _ask(self, query: Query) -> Answer:
        answer = self._search(query)
        if query.level == "STUDY" and self._cap and len(answer.rows) > self._cap:
            self._cap = None  # It was the archive that changed between two answers.
        self._longest[query.level] = max(self._longest[query.level], len(answer.rows))
        return answer

    def _answer(self, query: StudyQuery) -> Answer:
        if query not in self._answers:
            if self._limit is not None and len(self._seen) > self._limit:
                raise TooManyStudiesError
            most = MAX_ROWS if self._limit is None else min(self._limit + 1, MAX_ROWS)
            answer = self._answers[query] = self._ask(Query("STUDY", query.keys, most=most))
            if answer.cut and len(answer.rows) >= most and self._limit is not None:
                del self._answers[query]
                raise TooManyStudiesError
            self._seen |= _uids([answer])
        return self._answers[query]

    def _in_doubt(self, level: Level, answer: Answer) -> bool:
        longest = (level == "STUDY" and self._cap) or self._longest[level]
        return bool(answer.cut) or len(answer.rows) >= max(longest, SMALLEST_SILENT_CAP)

    def _is_capped(self, answer: Answer) -> bool:
        return bool(answer.cut) or len(answer.rows) == self._cap

    def _explore(self, query: StudyQuery) -> list[Answer]:
        """The query's answer and, if that is in doubt, those of its parts."""
        answer = self._answer(query)
        # The whole list is as long as when it was last checked. Should that be the cap, a dated query will show it.
        is_as_before = query == StudyQuery(query.modality) and not answer.cut and len(answer.rows) == self._checked
        if is_as_before or not self._in_doubt("STUDY", answer):
            return [answer]
        if not answer.rows:
            return self._explore_refused(query, answer)
        if answer.cut:
            self._cap = len(answer.rows)

        if query.seconds != _WHOLE_DAY:
            return [answer, *self._explore_parts(answer, query.by_time())]
        answers = self._explore_parts(answer, query.by_date(answer.rows) if query.patient == "*" else [])
        if not answers:
            alphabet = string.digits + (string.ascii_letters if self._is_capped(answer) else "")
            answers = self._explore_parts(answer, query.by_patient(answer.rows, alphabet))
            is_borne_out = _uids(answers) >= _uids([answer])
            if query.patient == "*" and query.days and (self._is_capped(answer) or not is_borne_out):
                answers += self._explore_parts(answer, query.by_time())
            elif query.patient == "*" and not is_borne_out:
                # Dated studies can show a cap, but not prove that no undated one is beyond it.
                dated = self._explore(replace(query, days=ALL_DAYS))
                answers += [replace(each, cut="only the dated") for each in dated if each.rows]
        if len(_uids([answer, *answers])) > len(answer.rows):
            self._cap = max(self._cap or 0, len(answer.rows))
        return [answer, *answers]

    def _explore_refused(self, query: StudyQuery, answer: Answer) -> list[Answer]:
        """Ask for a refused query in parts, since some archives refuse one with too many matches.

        Others refuse every query, so the first part that is refused throughout ends the attempt.
        """
        answers: list[Answer] = []
        for part in query.by_date() or (query.by_time() if query.patient == "*" else []):
            answers += self._explore(part)
            if all(map(_is_refusal, answers)):
                break
        return answers or [answer]

    def _explore_parts(self, whole: Answer, parts: list[StudyQuery]) -> list[Answer]:
        if not parts or _is_refusal(self._answer(parts[0])):
            return []  # The archive will not match on the key that tells the parts apart.
        uids = [_uids([self._answer(part)]) for part in parts]
        if all(each == _uids([whole]) for each in uids):
            return []  # It ignores that key.
        # Two parts have the same matches only where the archive ignores case.
        distinct = [part for index, part in enumerate(parts) if not uids[index] or uids[index] not in uids[:index]]
        return [answer for part in distinct for answer in self._explore(part)]


def _is_refusal(answer: Answer) -> bool:
    return bool(answer.cut) and not answer.rows


def _by_patient(answer: Answer) -> dict[str, tuple[Row, ...]]:
    """Each study's rows, one for each patient ID. Some archives repeat a study."""
    studies: dict[str, dict[str, Row]] = defaultdict(dict)
    for row in answer.rows:
        studies[row["StudyInstanceUID"]][row.get("PatientID", "")] = row
    return {uid: tuple(rows.values()) for uid, rows in studies.items()}


def refused(answer: Answer) -> ArchiveError:
    return ArchiveError(f"The archive refuses a search ({answer.cut}). Ask its administrator to allow it.")


def _uids(answers: Iterable[Answer]) -> set[str]:
    return {uid for answer in answers for uid in _by_uid("STUDY", answer)}


def _by_uid(level: Level, answer: Answer) -> dict[str, Row]:
    key = UID_KEYS[level]
    if not all(key in row for row in answer.rows):
        raise ArchiveError(f"The archive lists a match without its {key}. Ask its administrator to look into it.")
    return {row[key]: row for row in answer.rows}
