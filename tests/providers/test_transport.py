"""The limits on one reply, and the way to the server."""

import itertools
import json
import time

import pytest

from scipro_agent.errors import UsageError
from scipro_agent.providers import transport, wire
from scipro_agent.providers.catalog import connect
from scipro_agent.providers.errors import ProviderError, TimedOut, Transient
from scipro_agent.providers.protocol import Model
from tests.support.asking import ask, verbatim
from tests.support.loopback import Failure, Loopback

# The name never resolves, so a request for it can reach only the test's own proxy.
ELSEWHERE = Model("compatible/a", "http://models.invalid/v1")
EVENT = b'data: {"type": "note", "padding": "%s"}\n\n' % (b"x" * 1000)


def without_end(piece):
    while True:
        yield piece
        time.sleep(0.002)


@pytest.mark.parametrize("piece", [EVENT, b"x" * 1000, b"{" + b" " * 1000 + b"\n"])
def test_a_reply_past_the_limit_on_bytes_is_an_error(monkeypatch, server, prefix, piece):
    monkeypatch.setattr(transport, "MOST_REPLY_BYTES", 100_000)
    server.script = verbatim(itertools.repeat(piece, 200))
    with pytest.raises(ProviderError, match=r"limit of 0\.1 MB") as caught:
        ask(server.model(prefix))
    assert (type(caught.value), caught.value.billed) == (ProviderError, True)


@pytest.mark.parametrize("piece", [b": waiting\n\n", b'data: {"type": "ping"}\n\n', b" "])
def test_keep_alives_are_silence(monkeypatch, server, piece):
    monkeypatch.setenv("SCIPRO_REPLY_TIMEOUT", "0.05")
    server.script = verbatim(without_end(piece))
    with pytest.raises(TimedOut, match="raise SCIPRO_REPLY_TIMEOUT") as caught:
        ask(server.model("anthropic"))
    assert caught.value.billed


def test_a_stream_that_never_ends_is_an_error(monkeypatch, server):
    monkeypatch.setattr(transport, "TIMEOUTS_IN_A_REPLY", 0.05 / transport.LONGEST_SILENCE)
    server.script = verbatim(without_end(EVENT))
    with pytest.raises(ProviderError, match=r"limit of 0\.05 s") as caught:
        ask(server.model("compatible"))
    assert (type(caught.value), caught.value.billed) == (ProviderError, True)


def test_an_error_that_never_ends_is_read_no_further_than_its_start(server, prefix):
    server.script = Failure(503, body=without_end(b"Unavailable. " * 20_000))
    with pytest.raises(Transient, match="Unavailable"):
        ask(server.model(prefix))


def test_a_whole_reply_does_not_wait_for_the_end_of_its_stream(server):
    output = [{"type": "message", "content": [{"text": "Answer: 1"}]}]
    last = json.dumps({"type": "response.completed", "response": {"output": output}}).encode()
    server.script = verbatim(itertools.chain([b"data: %s\n\n" % last], without_end(EVENT)))
    assert ask(server.model("openai")).text == "Answer: 1"


@pytest.mark.parametrize("value", ["soon", "0", "-1", "nan", "inf"])
def test_a_bad_timeout_is_refused(monkeypatch, value):
    monkeypatch.setenv("SCIPRO_REPLY_TIMEOUT", value)
    with pytest.raises(UsageError, match="SCIPRO_REPLY_TIMEOUT takes"):
        connect(ELSEWHERE)


def test_one_long_event_is_read_in_linear_time():
    # Copying all that is pending for each chunk would move 400 GB.
    chunks = [b'data: "', *[b"x" * 500] * 40_000, b'"\r\n\r\n']
    start = time.process_time()
    assert [len(event) for event in wire.events(wire.lines(chunks))] == [20_000_000]
    assert time.process_time() - start < 10


@pytest.fixture
def proxy(monkeypatch):
    with Loopback(intercept=lambda _: Failure(502, body=b"<html>No route</html>")) as proxy:
        monkeypatch.setenv(
            "http_proxy", proxy.url.replace("//", "//me:sesame@").removesuffix("/v1")
        )
        monkeypatch.setenv("no_proxy", "")
        yield proxy


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_server_on_this_machine_is_reached_past_the_proxy(proxy, server, prefix, host):
    assert ask(Model(f"{prefix}/a", server.url.replace("127.0.0.1", host))).text == "Answer: 1"
    assert proxy.traffic == []


def test_a_proxy_that_fails_is_named_without_its_password(proxy):
    with pytest.raises(Transient, match=r"proxy 127\.0\.0\.1:\d+\. .*NO_PROXY") as caught:
        ask(ELSEWHERE)
    assert "sesame" not in str(caught.value)


def test_a_broken_proxy_setting_is_a_message(monkeypatch):
    monkeypatch.setenv("all_proxy", "gopher://127.0.0.1")
    with pytest.raises(UsageError, match="proxy"):
        connect(ELSEWHERE)
