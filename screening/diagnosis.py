"""A clinic's diagnosis, and the words in which clinics write it."""

import re
from enum import StrEnum
from functools import lru_cache


class Diagnosis(StrEnum):
    """What an examination found, the most serious first."""

    GLAUCOMA = "glaucoma"
    SUSPECT = "suspect"
    OCULAR_HYPERTENSION = "ocular_hypertension"
    HEALTHY = "healthy"

    @property
    def words(self) -> str:
        """The name that people read."""
        return {Diagnosis.SUSPECT: "Glaucoma suspect", Diagnosis.HEALTHY: "No glaucoma"}.get(
            self, self.replace("_", " ").capitalize()
        )

    @property
    def glaucoma(self) -> bool | None:
        """Whether the disc is glaucomatous. Raised pressure alone leaves it healthy, and of a suspect nobody knows."""
        return None if self is Diagnosis.SUSPECT else self is Diagnosis.GLAUCOMA


_STAGE = r"(?:early|mild|moderate|advanced|severe|end stage|definite|confirmed|known|stable)"
_KIND = (
    r"(?:primary|secondary|chronic|acute|juvenile|congenital|open angle|closed angle|narrow angle|angle closure"
    r"|(?:normal|low|high) (?:tension|pressure)|pseudo ?exfoliat(?:ion|ive)|exfoliat(?:ion|ive)|pxf|pex|pigmentary"
    r"|neovascular|uveitic|traumatic|steroid induced)"
)
_NAME = (
    r"(?:glaucoma|glaucomatous(?: optic neuropathy)?|gon|[pcsj]?oag|[pca]?acg|ntg|ltg|npg|htg|px[fe]?g|pexg|xfg|nvg)"
)
_GLAUCOMA = rf"(?:{_STAGE} )?(?:{_KIND} ){{0,3}}{_NAME}(?: {_STAGE})?"
_DOUBT = r"(?:suspect|suspected|suspicious|possible|probable|query|\?)"
# A whole cell must match, so that "no POAG" or "family history of glaucoma" is never read as glaucoma.
_PATTERNS = {
    Diagnosis.GLAUCOMA: re.compile(rf"{_GLAUCOMA}|1|1 0|yes|y|true|positive"),
    Diagnosis.SUSPECT: re.compile(rf"{_DOUBT} {_GLAUCOMA}|(?:{_GLAUCOMA}|discs?) {_DOUBT}|suspect|suspicious discs?"),
    Diagnosis.OCULAR_HYPERTENSION: re.compile(r"oht|ohtn|ocular hypertension|ocular hypertensive"),
    Diagnosis.HEALTHY: re.compile(
        rf"(?:no|not|non|no evidence of|no signs? of) {_GLAUCOMA}|(?:normal|healthy)(?: discs?| eyes?| fundus)?"
        r"|nad|wnl|physiological? cup(?:ping)?|0|0 0|no|n|false|negative"
    ),
}
_LONGEST = 100


@lru_cache(maxsize=4096)
def parse_diagnosis(text: str) -> Diagnosis | None:
    """Read a cell such as "POAG", "Glaucoma suspect", "normal" or 1. None if it is not understood."""
    if len(text) > _LONGEST or re.match(r"\s*[-+<>]", text):
        return None
    words = " ".join(re.findall(r"[^\s.,()_?-]+|\?", text.casefold()))
    return next((diagnosis for diagnosis, pattern in _PATTERNS.items() if pattern.fullmatch(words)), None)
