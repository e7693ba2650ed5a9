import subprocess
import sys

import pytest

from scipro_agent.errors import UsageError
from scipro_agent.providers import preflight
from scipro_agent.providers.catalog import check, connect, key_variables, name_models
from scipro_agent.providers.protocol import Model
from tests.support.asking import ask, verbatim
from tests.support.loopback import QUOTA, Failure, Loopback

URL = "http://127.0.0.1:8000/v1"


@pytest.mark.parametrize(
    ("specs", "urls"),
    [
        (["compatible/a", "openai/b", "compatible/c/d"], [URL, None, URL]),
        (["openai/a", "openai/b", "openai/a"], [URL, URL]),
        (["ollama/qwen3:8b"], [URL]),
    ],
)
def test_whom_the_base_url_is_for(specs, urls):
    assert [model.base_url for model in name_models(specs, base_url=URL)] == urls


@pytest.mark.parametrize(
    ("specs", "settings", "message"),
    [
        (["gpt-6-sol"], {}, "openai/NAME.*baseline/classic.*script/PATH.py"),
        (["openai/"], {}, "names no model"),
        (["compatible/a"], {}, "needs --base-url"),
        (["openai/a", "anthropic/b"], {"base_url": URL}, "anthropic or openai"),
        ([], {"base_url": URL}, "needs a model"),
        *(
            (["compatible/a"], {"base_url": url}, "http or https URL")
            for url in ("localhost:8000", "", "http://", "http://a:b", "http://[", "http://a..b")
        ),
        (["openai/a"], {"effort": "hihg"}, "one of none"),
        (["anthropic/claude-opus-5"], {"effort": "minimal"}, "does not take"),
        (["anthropic/claude-haiku-4-5"], {"effort": "low", "max_tokens": 900}, "at least 1024"),
        (["openai/a"], {"max_tokens": 0}, "positive"),
        (["openai/a"], {"max_tokens": 10**400}, "up to 10,000,000"),
        (["openai/a"], {"key_variable": "sk-secret"}, "^((?!secret).)*$"),
        *(
            ([f"anthropic/claude-{name}"], {"effort": "none"}, "cannot turn thinking off")
            for name in ("opus-5-5", "opus-5-6", "fable-5", "mythos-5-2")
        ),
        (["openai/a"], {"extra": [1]}, "JSON object"),
        (["openai/a"], {"extra": {"top_p": float("nan")}}, "finite"),
        (["openai/a"], {"extra": {"truncation": "auto"}}, "change the prompt"),
        (["openai/a"], {"extra": {"stream": False}}, "cannot set 'stream'"),
    ],
)
def test_bad_names_and_settings_are_refused(specs, settings, message):
    with pytest.raises(UsageError, match=message):
        name_models(specs, **settings)


@pytest.mark.parametrize("name", ["openai", "anthropic", "gemini", "deepseek", "openrouter"])
@pytest.mark.parametrize("key", [" ", "sk-half\nof-it", "sk-é"])
def test_a_missing_or_mangled_key_is_named_but_not_shown(monkeypatch, server, name, key):
    monkeypatch.setenv(key_variables()[name], key)
    with pytest.raises(UsageError, match=key_variables()[name]) as caught:
        connect(server.model(name))
    assert "sk-" not in str(caught.value)


def test_a_model_may_have_a_key_of_its_own(monkeypatch, server, prefix):
    server.keys, model = ["its-own-key"], server.model(prefix, key_variable="ITS_KEY")
    with pytest.raises(UsageError, match="Set ITS_KEY"):
        connect(model)
    monkeypatch.setenv("ITS_KEY", "its-own-key")
    assert ask(model).text == "Answer: 1"


@pytest.mark.parametrize("name", ["openai", "anthropic"])
def test_the_sdks_own_url_variables_are_honoured(monkeypatch, server, name):
    for variable, value in server.env.items():
        monkeypatch.setenv(variable, value)
    assert ask(Model(f"{name}/scripted")).text == "Answer: 1"


def test_naming_and_pricing_a_local_model_loads_no_heavy_library():
    code = (
        "import sys; from scipro_agent.providers import batches, catalog, prices, retry;"
        "prices.price_of(*catalog.name_models(['ollama/a']));"
        "assert not {'openai', 'anthropic', 'httpx2', 'genai_prices'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_sound_model_passes_the_check_for_free(server, prefix):
    assert check(server.model(prefix, effort="high"), images=True) == []
    assert [request.method for request in server.traffic] == ["GET"]


def test_the_check_finds_a_bad_key(server, prefix):
    server.keys = ["another"]
    with pytest.raises(UsageError, match=f"Check {key_variables()[prefix]}"):
        check(server.model(prefix))


def test_the_check_finds_a_spent_quota(server, prefix):
    server.intercept = lambda request: QUOTA
    with pytest.raises(UsageError, match="Add credit"):
        check(server.model(prefix))


def test_the_check_finds_an_unknown_model(server, prefix):
    server.models = ["scripted"]
    with pytest.raises(UsageError, match="Did you mean scripted"):
        check(server.model(prefix, "scirpted"))


def test_the_check_finds_a_server_that_is_down(prefix):
    with Loopback() as server:
        model = server.model(prefix)
    with pytest.raises(UsageError, match="cannot connect"):
        check(model)


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("claude-opus-5", {"effort": "xhigh"}, "does not take --effort xhigh"),
        ("claude-next-4-5", {"effort": "low"}, "'adaptive'"),
        ("claude-opus-5", {"max_tokens": 100_000}, "--max-tokens 64000"),
    ],
)
def test_the_check_finds_what_claude_does_not_take(server, name, settings, message):
    with pytest.raises(UsageError, match=message):
        check(server.model("anthropic", name, **settings))


@pytest.mark.parametrize(
    "answer",
    [
        *(Failure(status) for status in (403, 404, 429, 501)),
        Failure(401, "Missing scopes: api.model.read"),
        *map(verbatim, [b"<html>", [1], {"data": None}, {"capabilities": None}]),
    ],
)
def test_the_check_lets_an_odd_server_pass(server, prefix, answer):
    server.intercept = lambda request: answer
    check(server.model(prefix, effort="high"))
    assert server.traffic


@pytest.mark.parametrize(
    "record",
    [
        {"shutdown_date": "2020-01-31"},
        {"expiration_date": "2020-01-31"},
        {"lifecycle": "retired", "retires_at": "2020-01-31T00:00:00Z"},
    ],
)
def test_the_check_refuses_a_retired_model(server, prefix, record):
    server.record = record
    with pytest.raises(UsageError, match="was retired on 2020-01-31"):
        check(server.model(prefix))


@pytest.mark.parametrize(
    ("record", "when"),
    [
        ({"shutdown_date": "2999-01-31"}, " on 2999-01-31"),
        ({"lifecycle": "deprecated", "retires_at": "2020-01-31T00:00:00Z"}, " on 2020-01-31"),
        ({"lifecycle": "deprecated", "retires_at": None, "shutdown_date": 7}, "."),
    ],
)
def test_the_check_warns_of_a_retirement_to_come(server, record, when):
    server.record = record
    (warning,) = check(server.model("openai"))
    assert f"due to be retired{when}" in warning


@pytest.mark.parametrize(
    ("name", "record"),
    [
        ("anthropic", {"capabilities": {"image_input": {"supported": False}}}),
        ("openrouter", {"architecture": {"input_modalities": ["text"]}}),
        ("ollama", {}),
    ],
)
def test_the_check_finds_a_model_that_takes_no_images(server, name, record):
    answers = {"/api/show": verbatim({"capabilities": ["completion", "tools"]})}
    if name == "openrouter":
        answers["/models/scripted"] = Failure(404, "Not Found")
    server.record, server.intercept = record, lambda request: answers.get(request.path)
    assert check(server.model(name)) == []
    with pytest.raises(UsageError, match="takes no images"):
        check(server.model(name), images=True)


def test_the_check_gives_up_on_a_silent_server(monkeypatch, server, prefix):
    monkeypatch.setattr(preflight, "TIMEOUT", 0.05)
    server.intercept = lambda request: Failure(500, delay=60)
    with pytest.raises(UsageError, match="did not answer in time"):
        check(server.model(prefix))
