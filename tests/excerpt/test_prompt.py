import pytest

from websum.core.errors import SettingsError
from websum.excerpt.model.prompt import check_prompt, excerpt_prompt


@pytest.mark.parametrize("saved", [b"Q: {context}\n{document}\n", b"\xef\xbb\xbfQ: { Context }\r\n{{DOCUMENT}}\r\n"])
def test_a_prompt_file_reads_the_same_however_it_was_saved(make_settings, tmp_path, saved):
    (tmp_path / "prompt.md").write_bytes(saved)
    assert excerpt_prompt(make_settings(prompt_file=tmp_path / "prompt.md")) == "Q: {context}\n{document}\n"


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b"Q: {context}", "has no {document}"),
        ("{document}".encode("utf-16"), "not UTF-8"),
        (b"x" * 200_000, "over 100"),
    ],
    ids=["placeholder", "encoding", "size"],
)
def test_an_unusable_prompt_file_is_a_settings_error(make_settings, tmp_path, saved, cause):
    (tmp_path / "prompt.md").write_bytes(saved)
    with pytest.raises(SettingsError, match=f"WEBSUM_PROMPT_FILE.*{cause}"):
        check_prompt(make_settings(prompt_file=tmp_path / "prompt.md"))
