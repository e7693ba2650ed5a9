import os
import subprocess
import threading

import pytest

from scipro_agent import UsageError
from scipro_agent.providers.batches import AnthropicBatches, OpenAIBatches
from tests.support.cli import COMMAND, cli
from tests.support.loopback import OVERFLOW, Failure, Loopback, Step
from tests.support.runs import edges, rows, run_model

REPLY = Step("Answer: 1", output_tokens=50_000)
both_providers = pytest.mark.parametrize("prefix", ["openai", "anthropic"])


@pytest.fixture(autouse=True)
def no_pause(monkeypatch):
    monkeypatch.setattr("scipro_agent.runs.batches.FIRST_PAUSE", 0.001)


def run_batch(server, out, count, prefix, **options):
    return run_model(server, out, edges(count), prefix=prefix, batch=True, price=(0, 1), **options)


@both_providers
def test_batches_are_split_to_the_limit_and_cost_half(tmp_path, monkeypatch, prefix):
    for api in (OpenAIBatches, AnthropicBatches):
        monkeypatch.setattr(api, "max_requests", 2)
    with Loopback(REPLY) as server:
        ended = run_batch(server, tmp_path, 5, prefix)
    assert (ended.scored, ended.cost, len(server.batches)) == (5, pytest.approx(0.125), 3)
    assert all(seen.batched for seen in server.requests)


@both_providers
def test_a_failed_item_is_done_again_but_not_one_that_is_too_long(tmp_path, prefix):
    with Loopback([Failure(500), OVERFLOW, REPLY]) as server:
        run_batch(server, tmp_path, 3, prefix)
    assert sorted(row["status"] for row in rows(tmp_path)) == ["answered", "answered", "too_long"]
    assert server.count == 4


@both_providers
def test_items_that_keep_expiring_end_as_errors_for_the_next_run(tmp_path, prefix):
    with Loopback(REPLY, batch_ending="expired") as server:
        assert run_batch(server, tmp_path, 2, prefix).unscored == 2
        server.batch_ending = "completed"
        assert run_batch(server, tmp_path, 2, prefix).complete


@both_providers
def test_a_batch_whose_acceptance_was_lost_is_found_and_not_sent_again(tmp_path, prefix):
    with Loopback(REPLY, on_batch=lambda _: Failure(502)) as server:
        assert run_batch(server, tmp_path, 3, prefix).complete
    assert len(server.batches) == 1


@both_providers
def test_the_cap_holds_for_batches(tmp_path, prefix):
    with Loopback(REPLY) as server:
        ended = run_batch(server, tmp_path, 12, prefix, max_cost=0.1, max_tokens=50_000)
    assert (ended.scored, ended.cost) == (4, pytest.approx(0.1))


@both_providers
def test_a_run_killed_as_it_submits_is_collected_later_even_without_the_flag(tmp_path, prefix):
    killed = threading.Event()

    def kill(_):
        process.kill()
        killed.set()

    with Loopback(REPLY, on_batch=kill) as server:
        flags = ["run", "--mode", "text", "--no-baselines", "--questions", "A1", "--out", tmp_path]
        flags += ["--resolution", "20", *server.flags(prefix)]
        process = subprocess.Popen([*COMMAND, *flags, "--batch"], env=os.environ | server.env)
        process.wait()
        assert killed.wait(5)
        cli(*flags, "--noise", "0,0.2", env=server.env)
    assert (len(server.batches), server.count, len(rows(tmp_path))) == (1, 5, 5)


def test_batches_shrink_to_what_the_account_may_queue(tmp_path):
    def refuse_if_crowded(batch_id):
        queued = [batch for batch in server.batches.values() if batch.ending is None]
        if sum(len(batch.requests) for batch in queued) > 1:
            server.batches[batch_id].ending = "failed"

    with Loopback(REPLY, on_batch=refuse_if_crowded) as server:
        assert run_batch(server, tmp_path, 12, "openai").complete
    assert server.count == 12


def test_a_queue_with_no_room_at_all_ends_in_errors(tmp_path):
    with Loopback(REPLY, batch_ending="failed") as server:
        assert run_batch(server, tmp_path, 4, "openai").unscored == 4


@both_providers
def test_a_batch_that_the_provider_does_not_know_is_not_paid_for_again(tmp_path, prefix):
    hidden = {}

    def hide(request):
        hidden.update(server.batches)
        server.batches.clear()

    with Loopback(REPLY, intercept=hide) as server:
        (reason,) = run_batch(server, tmp_path, 2, prefix).reasons
        assert "Use the key and URL that submitted it" in reason
        assert run_batch(server, tmp_path, 2, prefix).left == 2
        assert len(hidden) == 1
        assert run_model(server, tmp_path, edges(2), prefix=prefix).unscored == 2
        server.intercept = None
        assert run_batch(server, tmp_path, 2, prefix).complete


def test_a_refused_poll_gives_no_batch_up(tmp_path):
    def refuse(request):
        return Failure(400) if "/batches/" in request.path else None

    with Loopback(REPLY, intercept=refuse) as server:
        assert run_batch(server, tmp_path, 2, "openai").left == 2
        assert run_model(server, tmp_path, edges(2), prefix="openai").left == 2
        server.intercept = None
        assert run_batch(server, tmp_path, 2, "openai").complete
    assert len(server.batches) == 1


def test_a_provider_without_batches_is_refused(tmp_path):
    with Loopback(REPLY) as server, pytest.raises(UsageError, match="--batch"):
        run_batch(server, tmp_path, 1, "compatible")
