import pytest

from screening.errors import UsageError
from screening.settings.site import load_settings
from screening.settings.toml_file import read_toml


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a = " + "[" * 2000 + "]" * 2000, "nested"),
        ("a = " + "[\n" * 5000 + "]\n" * 5000, "nested"),
        ("a = " + "{b=" * 900 + "1" + "}" * 900, "nested"),
        ("a." * 2000 + "a = 1", "nested"),
        ("[" + "a." * 100 + "a]", "nested"),
        ("a." * 100_000 + "a = 1", "too large"),
        ("# comment\n" * 200_000, "too large"),
        ("a = " + "9" * 4900, "not valid TOML"),
    ],
    ids=range(8),
)
def test_an_absurd_file_gets_one_short_sentence(tmp_path, text, cause):
    (tmp_path / "screening.toml").write_text(text)
    with pytest.raises(UsageError, match=cause) as refusal:
        load_settings(tmp_path / "screening.toml")
    assert len(str(refusal.value)) < 400


def test_a_file_saved_by_notepad_is_read(tmp_path):
    (tmp_path / "a.toml").write_bytes('[report]\r\nsite_name = "Augenklinik Köln"\r\n'.encode("utf-8-sig"))
    assert read_toml(tmp_path / "a.toml") == {"report": {"site_name": "Augenklinik Köln"}}
