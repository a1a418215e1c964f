"""Headers and cells that manifests and diagnosis sheets share."""

from screening.results import Eye

PATIENT_HEADERS = (
    *("patient id", "patient number", "patient no", "pat id", "pt id", "pid", "subject", "subject id"),
    *("mrn", "medical record number", "hospital number", "hospital no", "hosp no", "hospital id"),
)
EYE_HEADERS = ("eye", "side", "laterality", "eye side", "which eye", "affected eye")
DIAGNOSIS_HEADERS = (
    *("glaucoma", "diagnosis", "dx", "final diagnosis", "clinical diagnosis", "clinic diagnosis"),
    *("glaucoma diagnosis", "glaucoma status"),
)
EYE_WORDS = {
    Eye.RIGHT: ("r", "re", "od", "rt", "right", "right eye"),
    Eye.LEFT: ("l", "le", "os", "lt", "left", "left eye"),
}
_BOTH = ("b", "be", "ou", "both", "both eyes", "bilateral", "r+l", "r/l", "r&l", "re+le", "re/le", "od/os")
_EYES = {word: (eye,) for eye, words in EYE_WORDS.items() for word in words} | dict.fromkeys(_BOTH, tuple(Eye))


def parse_eyes(text: str) -> tuple[Eye, ...]:
    """Read the eyes that a cell such as "RE", "O.S." or "both" names. Empty if it is not understood."""
    return _EYES.get(" ".join(text.casefold().replace(".", "").split()), ())
