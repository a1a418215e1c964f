"""A time of day in the settings."""

from datetime import time
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator


def _written_out(value: object) -> object:
    # pydantic would take a bare 6 as six seconds past midnight.
    if isinstance(value, int | float):
        raise ValueError('write the time as "06:00"')
    return value.zfill(5) if isinstance(value, str) else value


def _local(value: time) -> time:
    if value.tzinfo is not None:
        raise ValueError("give the local time, without a zone")
    return value


ClockTime = Annotated[time, BeforeValidator(_written_out), AfterValidator(_local)]
