"""The failures that users see. A message names the cause and what to do, and never a patient."""


class ScreeningError(Exception):
    """Work that could not be finished."""

    exit_code = 1


class UsageError(ScreeningError):
    """Wrong options, settings, manifest or model folder."""

    exit_code = 2


class ArchiveError(ScreeningError):
    """The archive is unreachable, refuses, or gave an incomplete answer."""


class UnreadableImageError(ScreeningError):
    """A file or instance whose pixels cannot be trusted. It is recorded and the rest go on."""


class SkippedImageError(ScreeningError):
    """A sound object that is no colour fundus photograph. This is a result, not a failure."""
