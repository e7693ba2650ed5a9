import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from unittest.mock import Mock

import pytest

from scipro_agent.providers import retry
from scipro_agent.providers.catalog import connect
from scipro_agent.providers.chat import Chat
from scipro_agent.providers.errors import (
    ContextOverflow,
    Fatal,
    ProviderError,
    ServerCap,
    SilentCut,
    TimedOut,
    Transient,
)
from scipro_agent.providers.retry import Caller
from tests.support.asking import question
from tests.support.loopback import OVERFLOW, QUOTA, Failure, Loopback, Step

QUESTION = question("Question")


@dataclass
class Meter:
    """Notes what it is told, and never waits."""

    started: int = 0
    billed: list = field(default_factory=list)
    delays: list = field(default_factory=list)

    def before_request(self):
        self.started += 1

    def record(self, usage, seconds):
        self.billed.append(usage and usage.output)

    def retrying(self, reason, delay):
        self.delays.append(delay)


def caller_for(server, prefix="compatible", concurrency=1):
    return Caller(connect(server.model(prefix)), concurrency)


def test_every_try_is_metered_and_only_the_last_is_timed(server, prefix):
    server.script = [Failure(429), Failure(500), Step("A b", broken="drop", delay=0.05), "Done"]
    caller, meter = caller_for(server, prefix), Meter()
    start = time.monotonic()
    reply, seconds = caller.ask(QUESTION, meter)
    assert 0 < seconds <= time.monotonic() - start - 0.05
    assert (reply.text, meter.started, meter.billed) == ("Done", 4, [None, 50])


def test_delays_double_until_the_tries_run_out(server):
    server.script, meter = Failure(500, retry_after=None), Meter()
    with pytest.raises(Transient, match="HTTP 500"):
        caller_for(server).ask(QUESTION, meter)
    assert server.count == retry.MOST_TRIES == len(meter.delays) + 1
    assert all(
        1 <= delay / retry.FIRST_DELAY / 2**n <= 1.25 for n, delay in enumerate(meter.delays)
    )
    assert sum(meter.delays) > 120 * retry.FIRST_DELAY


def test_tries_that_may_be_billed_run_out_sooner(server):
    server.script, meter = Step("A b", broken="end"), Meter()
    with pytest.raises(Transient):
        caller_for(server).ask(QUESTION, meter)
    assert meter.billed == [None] * retry.MOST_BILLED_TRIES


def test_retry_after_is_honoured(server, prefix):
    server.script = [Failure(429, retry_after=None, headers={"Retry-After": "200"}), "Done"]
    caller_for(server, prefix).ask(QUESTION, meter := Meter())
    assert 200 <= meter.delays[0] <= 250


@pytest.mark.parametrize(
    ("failure", "kind"),
    [
        (QUOTA, Fatal),
        (OVERFLOW, ContextOverflow),
        (Failure(400), ProviderError),
        (Failure(400, "This requires --enable-auto-tool-choice and --tool-call-parser"), Fatal),
        (Failure(429, retry_after=7200), Fatal),
    ],
)
def test_what_would_fail_again_is_not_retried(server, failure, kind):
    server.script = failure
    with pytest.raises(kind):
        caller_for(server).ask(QUESTION, Meter())
    assert server.count == 1


def test_a_servers_cap_is_metered_and_not_retried(server):
    server.script, meter = Step("So", stop="token_limit", output_tokens=512), Meter()
    with pytest.raises(ServerCap):
        caller_for(server).ask(QUESTION, meter)
    assert meter.billed == [512]


def test_a_cut_prompt_is_metered_and_not_retried(server):
    server.script, meter = Step("Answer: 1", input_tokens=2050), Meter()
    with pytest.raises(SilentCut):
        caller_for(server).ask(question("123\t" * 9000), meter)
    assert meter.billed == [50]


def test_a_fault_of_our_own_is_billed_as_unknown_and_keeps_its_kind(monkeypatch, server):
    monkeypatch.setattr(Chat, "assemble", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        caller_for(server).ask(QUESTION, meter := Meter())
    assert meter.billed == [None]


def test_a_call_that_the_server_cannot_parse_is_retried_and_named(server):
    server.script = Failure(500, "error parsing tool call: raw='{'")
    with pytest.raises(Transient, match="Check its tool parser"):
        caller_for(server).ask(QUESTION, meter := Meter())
    assert meter.billed == [None] * retry.MOST_BILLED_TRIES


def test_a_timeout_in_a_servers_queue_is_retried_with_fewer_at_once(server):
    server.script, provider = "Done", connect(server.model("compatible"))
    sends = iter([Mock(side_effect=TimedOut("silent", billed=True)), provider.send])
    provider.send = lambda request: next(sends)(request)
    caller = Caller(provider, 8)
    assert (caller.ask(QUESTION, Meter())[0].text, caller.concurrency) == ("Done", 4)


def test_a_server_that_is_down_is_retried_and_bills_nothing():
    with Loopback() as server:
        caller, meter = caller_for(server), Meter()
    with pytest.raises(Transient, match="cannot connect"):
        caller.ask(QUESTION, meter)
    assert (meter.started, meter.billed) == (retry.MOST_TRIES, [])


@pytest.mark.parametrize(("method", "requests"), [("before_request", 0), ("retrying", 1)])
def test_the_meter_can_stop_a_request_and_its_slot_is_freed(server, method, requests):
    server.script, caller, meter = Failure(500), caller_for(server), Meter()
    setattr(meter, method, lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        caller.ask(QUESTION, meter)
    assert server.count == requests
    server.script = "Done"
    assert caller.ask(QUESTION, Meter())[0].text == "Done"


def test_concurrency_backs_off_and_recovers(server):
    caller, together = caller_for(server, concurrency=4), threading.Barrier(4)

    def ask_all(count, meter):
        with ThreadPoolExecutor(4) as pool:
            return [pool.submit(caller.ask, QUESTION, meter) for _ in range(count)]

    def refuse_together(seen):
        together.wait(60)
        return Failure(429)

    server.script, impatient = refuse_together, Meter()
    impatient.retrying = lambda *_: 1 / 0
    ask_all(4, impatient)
    assert caller.concurrency == 2

    server.script, server.most_at_once = Failure(400, delay=0.02), 0
    ask_all(8, Meter())
    assert server.most_at_once <= 2

    server.script = "Done"
    ask_all(8, Meter())
    assert caller.concurrency == 4


def test_a_request_outlasts_429s_while_others_get_through(server):
    caller, meter = caller_for(server), Meter()
    meter.retrying = lambda *_: caller.ask(question("Another"), Meter())
    patience = 2 * retry.MOST_TRIES
    server.script = lambda seen: (
        Failure(429) if seen.prompt == "Question" and meter.started < patience else "Done"
    )
    assert caller.ask(QUESTION, meter)[0].text == "Done"
