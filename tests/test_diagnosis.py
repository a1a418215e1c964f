import pytest

from screening.diagnosis import Diagnosis, parse_diagnosis

WORDS = {
    Diagnosis.GLAUCOMA: [
        "POAG",
        " ntg ",
        "Primary open-angle glaucoma",
        "POAG (advanced)",
        "Normal tension glaucoma",
        "1",
    ],
    Diagnosis.SUSPECT: ["suspect", "Glaucoma suspect", "?POAG", "NTG?", "possible glaucoma"],
    Diagnosis.OCULAR_HYPERTENSION: ["OHT", "ocular hypertension"],
    Diagnosis.HEALTHY: ["Normal", "no glaucoma", "non-glaucomatous", "No POAG", "NAD", "0,0", "FALSE"],
    None: ["", "?", "n/a", "FH of glaucoma", "not normal", "POAG / OHT", "glaucoma ruled out", "DNA", "cataract", "-1"],
}


@pytest.mark.parametrize(("text", "diagnosis"), [(text, key) for key, texts in WORDS.items() for text in texts])
def test_a_cell_is_understood_whole_or_not_at_all(text, diagnosis):
    assert parse_diagnosis(text) is diagnosis


@pytest.mark.parametrize("diagnosis", Diagnosis)
def test_our_own_words_read_back(diagnosis):
    assert parse_diagnosis(diagnosis.words) is parse_diagnosis(diagnosis.value) is diagnosis
