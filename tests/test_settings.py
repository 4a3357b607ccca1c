import pytest
from hypothesis import given
from hypothesis import strategies as st

from websum.core.errors import SettingsError
from websum.settings import NO_KEY, UNPREFIXED, Settings, default_config_path


def test_flag_beats_prefix_beats_plain_beats_file(tmp_path, monkeypatch):
    file = tmp_path / "websum.toml"
    file.write_text("max_tokens = 1000")
    assert Settings.load(file).max_tokens == 1000
    monkeypatch.setenv("MAX_TOKENS", "2000")
    assert Settings.load(file).max_tokens == 2000
    monkeypatch.setenv("WEBSUM_MAX_TOKENS", "3000")
    assert Settings.load(file).max_tokens == 3000
    assert Settings.load(file, max_tokens="4,000").max_tokens == 4000
    monkeypatch.setenv("WEBSUM_MAX_TOKENS", " ")
    assert Settings.load(file, max_tokens=None).max_tokens == 2000


def test_only_the_npm_names_answer_without_the_prefix(monkeypatch):
    monkeypatch.setenv("PORT", "1")
    monkeypatch.setenv("TOKEN", "another program's")
    assert (Settings.load().port, Settings.load().token) == (3333, None)


@pytest.fixture
def load(tmp_path, monkeypatch):
    def loaded(file="", **variables):
        (tmp_path / "websum.toml").write_text(file)
        with monkeypatch.context() as patch:
            for name, value in variables.items():
                patch.setenv(name, value)
            return Settings.load(tmp_path / "websum.toml")

    return loaded


def test_a_configuration_for_the_npm_package_is_taken_whole(load):
    given = {"BASE_URL": "http://localhost:8080/v1", "API_KEY": "own-key", "MODEL_NAME": "qwen3", "MAX_TOKENS": "2048"}
    given |= {"MAX_CONTEXT_LENGTH": "8192", "REQUEST_TIMEOUT": "20", "SUMMARIZER_TIMEOUT": "120"}
    settings = load(**given, MAX_PAYLOAD_SIZE="5", USER_AGENT="mine/1")
    assert settings.model_fields_set >= {*UNPREFIXED} and not (settings.ignored or settings.doubts_base_url)
    assert settings.api_key.get_secret_value() == "own-key"


OWN = 'base_url = "own.example"\napi_key = "file-key"'


@pytest.mark.parametrize(
    ("file", "variables", "host", "key", "is_doubted"),
    [
        ("", {"BASE_URL": "bare.example", "API_KEY": "bare-key"}, "bare.example", "bare-key", True),
        ("", {"BASE_URL": "bare.example", "WEBSUM_MODEL_NAME": "a"}, "bare.example", NO_KEY, False),
        ('api_key = "file-key"', {"BASE_URL": "bare.example"}, "bare.example", "file-key", True),
        ("", {"WEBSUM_BASE_URL": "own.example", "BASE_URL": "x", "API_KEY": "bare-key"}, "own.example", NO_KEY, False),
        ('base_url = "own.example"', {"API_KEY": "bare-key"}, "own.example", NO_KEY, False),
        (OWN, {"BASE_URL": "bare.example", "API_KEY": "bare-key"}, "own.example", "file-key", False),
        (OWN + '\nmodel_name = "a"', {"BASE_URL": "bare.example"}, "own.example", "file-key", False),
        (OWN, {"BASE_URL": "bare.example", "MODEL_NAME": "a"}, "bare.example", NO_KEY, False),
        (OWN, {"WEBSUM_BASE_URL": "other.example"}, "other.example", NO_KEY, False),
        (OWN, {"WEBSUM_BASE_URL": "OWN.example:8080"}, "OWN.example:8080", "file-key", False),
        (OWN, {"BASE_URL": "/", "API_KEY": "bare-key", "MODEL_NAME": "a"}, "own.example", "file-key", False),
    ],
)
def test_each_key_stays_with_its_own_server(load, file, variables, host, key, is_doubted):
    settings = load(file, **variables)
    assert (settings.base_url, settings.api_key.get_secret_value()) == (f"http://{host}/v1", key)
    assert settings.doubts_base_url == is_doubted


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("REQUEST_TIMEOUT", "30s"),
        ("MAX_TOKENS", "5"),
        ("BASE_URL", "/"),
        ("BASE_URL", "http://["),
        ("API_KEY", "hunter2é"),
    ],
)
def test_a_bare_variable_that_does_not_parse_is_left_out(load, variable, value):
    settings = load("max_tokens = 1000", **{variable: value})
    assert settings.model_dump() == load("max_tokens = 1000").model_dump()
    ((why, fix),) = settings.ignored
    assert why.startswith(f"{variable} is ignored: ") and f"WEBSUM_{variable}" in fix and "hunter2" not in why


def test_a_query_stays_a_query():
    typed = "https://a.example/openai/deployments/mine/chat/completions?api-version=2024-10-21&code=hunter2"
    settings = Settings(base_url=typed)
    assert settings.base_url == typed.replace("/chat/completions", "")
    assert settings.redact(settings.base_url).endswith("/mine?api-version=2024-10-21&***")
    assert Settings(base_url="a.example/?x=1").base_url == "http://a.example/v1?x=1"


def test_off_overrides_a_stray_base_url(monkeypatch):
    monkeypatch.setenv("BASE_URL", "stray.example")
    monkeypatch.setenv("WEBSUM_BASE_URL", " OFF ")
    assert Settings.load().base_url is None


@pytest.mark.parametrize(
    "typed",
    ["localhost:8080", "http://localhost:8080/", "http://localhost:8080/v1/", "localhost:8080/v1/chat/completions"],
)
def test_base_url_as_typed(typed):
    assert Settings(base_url=typed).base_url == "http://localhost:8080/v1"


def test_a_file_as_windows_saves_it(tmp_path):
    file = tmp_path / "websum.toml"
    text = 'MAX_TOKENS = "900"\r\nWEBSUM_BROWSER = " Never"\r\nblocked-domains = ["https://A.org/x", "*.straße.de"]\r\n'
    file.write_bytes(text.encode("utf-8-sig"))
    settings = Settings.load(file)
    assert (settings.max_tokens, settings.browser) == (900, "never")
    assert settings.blocked_domains == ("a.org", "xn--strae-oqa.de")


def test_a_file_in_the_working_directory_is_not_read(tmp_path, monkeypatch):
    (tmp_path / "websum.toml").write_text("max_tokens = 1000")
    monkeypatch.chdir(tmp_path)
    assert Settings.load().max_tokens == 4096


def test_a_file_that_the_config_names_is_not_taken_from_the_working_directory(tmp_path, monkeypatch):
    for folder in (tmp_path, checkout := tmp_path / "checkout"):
        folder.mkdir(exist_ok=True)
        (folder / "rules.md").write_text(folder.name)
    (tmp_path / "websum.toml").write_text('instructions_file = "rules.md"')
    monkeypatch.chdir(checkout)
    assert Settings.load("../websum.toml").instructions_file.read_text() == tmp_path.name


def test_the_users_own_file_is_read(tmp_path):
    path = default_config_path()
    if not path.is_relative_to(tmp_path):
        pytest.skip("this system's config folder cannot be redirected")
    path.parent.mkdir(parents=True)
    path.write_text("max_tokens = 1000")
    assert Settings.load().max_tokens == 1000


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("WEBSUM_MAX_TOKENS", "many"),
        ("WEBSUM_MAX_TOKENS", "5"),
        ("WEBSUM_REQUEST_TIMEOUT", "nan"),
        ("WEBSUM_ALLOW_PRIVATE", "10.0.0.0/99"),
        ("WEBSUM_EXTRA_BODY", "{oops"),
        ("WEBSUM_HOST_HEADERS", '{"a.org": {"X-Key": "hunter2\\nX: y"}}'),
        ("WEBSUM_PROMPT_FILE", "no-such-file.md"),
        ("WEBSUM_API_KEY", "hunter2é"),
    ],
)
def test_a_bad_setting_is_one_line_that_names_it_and_no_secret(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(SettingsError) as raised:
        Settings.load()
    assert str(raised.value).startswith(f"{variable}: ")
    assert "\n" not in str(raised.value) and "hunter2" not in str(raised.value)


def test_a_misspelt_key_gets_a_suggestion(tmp_path):
    file = tmp_path / "websum.toml"
    file.write_text("max_token = 1000")
    with pytest.raises(SettingsError, match="did you mean max_tokens"):
        Settings.load(file)


def test_redact_removes_every_kind_of_secret():
    settings = Settings(
        api_key="model-key",
        host_headers={"a.org": {"Authorization": "Bearer host-key"}},
        browser_cdp_url="ws://a.org/?token=cdp-key",
    )
    assert "-key" not in settings.redact("model-key host-key ws://a.org/?token=cdp-key http://me:p@url-key@a.org/")
    assert "model-key" not in repr(settings) and "host-key" not in repr(settings)


@given(st.sampled_from(list(Settings.model_fields)), st.text(max_size=30))
def test_any_value_is_taken_or_refused_by_name(name, value):
    try:
        assert isinstance(Settings.load(**{name: value}), Settings)
    except SettingsError as error:
        assert str(error).startswith(f"{name}: ")
