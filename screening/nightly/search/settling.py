"""Telling a study that is whole from one that is still being sent."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass
class Settling:
    """The studies with news, and since when each has looked as it does. Times are seconds on any steady clock."""

    quiet_s: float
    _seen: dict[str, tuple[str, float]] = field(default_factory=dict)

    @property
    def study_uids(self) -> tuple[str, ...]:
        return tuple(self._seen)

    def observe(self, appearances: Mapping[str, str], moment: float) -> None:
        """Take in how all studies with news look now, by UID, and forget the others."""
        self._seen = {
            uid: self._seen[uid] if self._seen.get(uid, ("",))[0] == appearance else (appearance, moment)
            for uid, appearance in appearances.items()
        }

    def settled(self, moment: float) -> frozenset[str]:
        """The appearances that have not changed for long enough."""
        return frozenset(appearance for appearance, since in self._seen.values() if moment - since >= self.quiet_s)
