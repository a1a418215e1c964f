"""A DICOMweb service with the habits that the cloud vendors' conformance statements describe."""

from fnmatch import fnmatchcase
from io import BytesIO
from urllib.parse import parse_qsl, urlsplit

from pydicom import Dataset, dcmread

from screening.pacs.search.rows import UID_KEYS, row_of
from screening.pacs.web import multipart
from tests.support.scripted_web import ScriptedWeb
from tests.support.servers import file_bytes

AZURE = {"longest_page": 200, "beyond": "refuses", "wildcards": False, "refused_keys": ("StudyTime",)}
ALREADY_STORED = 45070


class ScriptedCloud(ScriptedWeb):
    """An answer has 100 rows unless a limit is given.

    longest_page, beyond: the largest limit, and whether it "refuses" a larger one, "shortens" it or "warns".
    offsets: whether it "obeys", "ignores" or "refuses" an offset.
    before: a script that may answer a request first.
    """

    longest_page, beyond, offsets = 5000, "warns", "obeys"
    wildcards, refused_keys, before = True, (), None

    def __init__(self, datasets=(), **habits):
        super().__init__(lambda request: (self.before and self.before(request)) or self._answer(request))
        self.held = [(row_of(dataset), dataset) for dataset in datasets]
        vars(self).update(habits)

    def _answer(self, request):
        url = urlsplit(request.path)
        parts = url.path.split("/")[2:]
        parents = dict(zip(UID_KEYS.values(), parts[1::2], strict=False))
        if request.command == "POST":
            return self._store(*multipart.unpack(request.headers["Content-Type"], request.body))
        if len(parts) % 2:
            return self._search(parts[-1], parents | dict(parse_qsl(url.query)))
        content_type, body = multipart.pack(file_bytes(self._matching(parents)[0][1]))
        return 200, {"Content-Type": content_type}, body

    def _store(self, data):
        dataset = dcmread(BytesIO(data))
        if self._matching({"SOPInstanceUID": dataset.SOPInstanceUID}):
            return 409, {}, {"00081198": {"Value": [{"00081197": {"Value": [ALREADY_STORED]}}]}}
        self.held.append((row_of(dataset), dataset))
        return 200, {}, {"00081199": {"Value": [{}]}}

    def _search(self, collection, keys):
        limit, offset = int(keys.pop("limit", 100)), int(keys.pop("offset", 0))
        fields = keys.pop("includefield").split(",")
        is_refused = (limit > self.longest_page and self.beyond == "refuses") or (offset and self.offsets == "refuses")
        if is_refused or keys.keys() & set(self.refused_keys):
            return 400, {}, b""
        uid_key = dict(zip(("studies", "series", "instances"), UID_KEYS.values(), strict=True))[collection]
        rows = [*{row[uid_key]: row for row, _ in self._matching(keys)}.values()]
        rows = rows[offset if self.offsets == "obeys" else 0 :]
        page = rows[: min(limit, self.longest_page)]
        warns = len(page) < len(rows) and self.beyond == "warns"
        headers = {"Warning": "299 cloud: There are additional results that can be requested"} if warns else {}
        return (200, headers, [_json(row, fields) for row in page]) if page else (204, {}, b"")

    def _matching(self, keys):
        return [held for held in self.held if all(self._matches(held[0], *item) for item in keys.items())]

    def _matches(self, row, key, wanted):
        value = row.get("Modality" if key == "ModalitiesInStudy" else key, "")
        if key in ("StudyDate", "StudyTime"):
            first, last = wanted.split("-")
            return first <= value <= last
        return fnmatchcase(value, wanted) if self.wildcards else value == wanted


def _json(row, fields):
    dataset = Dataset()
    dataset.update({key: row[key] for key in fields if key in row})
    return dataset.to_json_dict()
