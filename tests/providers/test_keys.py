"""A key goes to its own provider, and never comes back."""

import traceback

import pytest

from scipro_agent.providers.catalog import key_variables, public_url
from scipro_agent.providers.errors import Fatal, ProviderError
from scipro_agent.providers.protocol import Model
from tests.support.asking import ask, converse, stream
from tests.support.loopback import KEYS, Failure, Loopback, Step

AMBIENT = {
    "OPENAI_ORG_ID": "ambient-organization",
    "OPENAI_PROJECT_ID": "ambient-project",
    "OPENAI_ADMIN_KEY": "ambient-admin",
    "OPENAI_CUSTOM_HEADERS": "X-Gateway: ambient-gateway\nauthorization: Bearer ambient-token",
}


@pytest.mark.parametrize("name", [name for name in key_variables() if name != "openai"])
def test_a_server_gets_its_own_key_and_nothing_of_openais(monkeypatch, server, name):
    for variable, value in AMBIENT.items():
        monkeypatch.setenv(variable, value)
    ask(server.model(name))
    headers = dict(server.traffic[0].headers)
    key = KEYS.get(key_variables()[name])
    assert headers.pop("authorization", None) == (key and f"Bearer {key}")
    assert "ambient" not in str(headers)
    assert "sk-" not in str(headers)


def test_openai_gets_its_own_headers(monkeypatch, server):
    monkeypatch.setenv("OPENAI_PROJECT_ID", "mine")
    ask(server.model("openai"))
    assert server.traffic[0].headers["openai-project"] == "mine"


def test_a_compatible_server_gets_no_key_unless_one_is_set(monkeypatch, server):
    monkeypatch.delenv("SCIPRO_API_KEY")
    ask(server.model("compatible"))
    assert "authorization" not in server.traffic[0].headers


def test_a_redirect_is_not_followed(server, prefix):
    with Loopback() as other:
        server.script = Failure(307, headers={"location": f"{other.url}/responses"})
        with pytest.raises(Fatal, match="HTTP 307"):
            ask(server.model(prefix))
        assert other.traffic == []


def test_an_echoed_key_is_struck_from_errors(server, prefix):
    key = KEYS[key_variables()[prefix]]
    for step in (
        Failure(401, f"Bad key {key}"),
        Failure(500, body=f"<html>{'.' * 385}{key}".encode()),
        stream({"type": "error", "error": {"message": key}}),
    ):
        server.script = step
        with pytest.raises(ProviderError, match=r"\[key\]") as caught:
            ask(server.model(prefix))
        assert key[:9] not in "".join(traceback.format_exception(caught.value))


def test_an_echoed_key_is_struck_from_replies_though_it_came_in_pieces(server, prefix):
    key = KEYS[key_variables()[prefix]]
    server.script = [Step(f"Key {key}", code=f"print('{key}')"), Step(key, reasoning=key)]
    replies = converse(server.model(prefix))
    assert key not in repr(replies)
    assert replies[0].text == "Key [key]"


@pytest.mark.parametrize("key", ["none", "12345678"])
def test_a_placeholder_key_does_not_change_an_answer(monkeypatch, server, key):
    monkeypatch.setenv("SCIPRO_API_KEY", key)
    server.keys, server.script = [key], "none but 0.12345678"
    assert ask(server.model("compatible")).text == server.script


def test_credentials_in_a_url_are_sent_but_never_shown(server):
    url = server.url.replace("//", "//me:open%20sesame@") + "/?version=7&api-key=in-the-query"
    model = Model("compatible/scripted", url)
    server.intercept = lambda r: Failure(400, f"{r.headers['authorization']} {r.query} open sesame")
    with pytest.raises(ProviderError) as caught:
        ask(model)
    assert server.traffic[0].path == "/chat/completions"
    assert "Basic [key] {'version': '7', 'api-key': '[key]'} [key]" in str(caught.value)
    assert public_url(model) == server.url


def test_a_key_in_the_path_is_not_shown(server):
    model = Model("compatible/scripted", f"{server.url}/{KEYS['SCIPRO_API_KEY']}/chat")
    assert public_url(model) == f"{server.url}/[key]/chat"
