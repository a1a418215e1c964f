"""A QIDO-RS answer from its pages (PS3.18 8.3.4.4).

Servers differ in the longest page that they allow, and in whether they refuse a longer one, shorten it or say so.
"""

from collections.abc import Callable

from screening.pacs.search.rows import SMALLEST_SILENT_CAP, Answer, Row

Page = Callable[[int | None, int], Answer | None]
"""Request the page of this limit and offset. None if the server calls the request a bad one."""

_LIMITS = (5000, 1000, 200, 100, None)
"""The longest pages of Google, Amazon and Azure, and the usual default."""
BAD_REQUEST = Answer((), "HTTP 400")


class Pager:
    """Reads answers from one server, and learns its limit as it goes."""

    def __init__(self) -> None:
        self._limits: tuple[int | None, ...] = _LIMITS
        self._longest = 0

    def read(self, page: Page, most: int) -> Answer:
        for limit in self._limits:
            if first := page(limit, 0):
                self._limits = (limit,)
                return self._follow(page, limit, first, most)
        return BAD_REQUEST

    def _follow(self, page: Page, limit: int | None, last: Answer, most: int) -> Answer:
        rows: list[Row] = [*last.rows]
        seen = set(map(_key, rows))
        while last.rows and self._may_go_on(last, limit):
            if len(rows) >= most:
                return Answer(tuple(rows), f"more than {most} matches")
            following = page(limit, len(rows))
            news = [row for row in following.rows if _key(row) not in seen] if following else []
            if following is None or not news:
                # A page that comes again shows that the offset is ignored, so a full one may hide more.
                is_end = following is not None and not following.rows and not following.cut
                return Answer(tuple(rows), last.cut or (None if is_end or len(last.rows) != limit else "a full page"))
            rows += news
            if len(news) < len(following.rows):
                return Answer(tuple(rows), "pages that overlap")
            seen.update(map(_key, news))
            last = following
        return Answer(tuple(rows), last.cut)

    def _may_go_on(self, page: Answer, limit: int | None) -> bool:
        self._longest = max(self._longest, len(page.rows))
        return bool(page.cut) or len(page.rows) >= max(min(self._longest, limit or self._longest), SMALLEST_SILENT_CAP)


def _key(row: Row) -> int:
    return hash(tuple(row.items()))
