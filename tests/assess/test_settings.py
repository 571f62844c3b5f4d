import pytest

from miena.app.options import to_settings
from miena.errors import UsageError


def test_a_settings_file_as_notepad_saves_it(tmp_path):
    (tmp_path / "s.toml").write_bytes(b"\xef\xbb\xbf# ours\r\npain_hold_s = 1\r\n")

    assert to_settings(tmp_path / "s.toml").pain_hold_s == 1


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("pain_hold = 1", "pain_hold"),
        ("pain_probability = 25", "pain_probability"),
        ("pain_hold_s = nan", "pain_hold_s"),
        ("pain_hold_s = true", "pain_hold_s"),
        ("pain_hold_s = 0,5", "line 1"),
        ("moderate_pain_index = 12", "severe_pain_index"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, named):
    (tmp_path / "s.toml").write_text(text)

    with pytest.raises(UsageError, match=named):
        to_settings(tmp_path / "s.toml")
