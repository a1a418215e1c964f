"""Proportions with their 95% intervals."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Share:
    """So many of so many."""

    count: int
    total: int

    @classmethod
    def of(cls, flags: Iterable[bool]) -> "Share":
        """Count the flags that are true."""
        listed = list(flags)
        return cls(sum(listed), len(listed))

    @property
    def value(self) -> float | None:
        return self.count / self.total if self.total else None

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's interval, which stays honest for small counts and for none or all."""
        centre = self.count + _Z**2 / 2
        half = _Z * math.sqrt(self.count * (self.total - self.count) / (self.total or 1) + _Z**2 / 4)
        return max(0.0, (centre - half) / (self.total + _Z**2)), min(1.0, (centre + half) / (self.total + _Z**2))

    @property
    def percent(self) -> str:
        """As in "12.5%"."""
        return "-" if self.value is None else f"{self.value:.1%}"

    @property
    def with_interval(self) -> str:
        """As in "12.5% (7.0 to 21.5)"."""
        low, high = self.interval
        return f"{self.percent} ({100 * low:.1f} to {100 * high:.1f})" if self.total else "-"

    def __str__(self) -> str:
        return f"{self.with_interval}, {self.count:,} of {self.total:,}" if self.total else "no cases"

    def as_json(self) -> dict[str, float | None]:
        low, high = (round(end, 4) if self.total else None for end in self.interval)
        value = None if self.value is None else round(self.value, 4)
        return {"value": value, "low": low, "high": high, "count": self.count, "total": self.total}
