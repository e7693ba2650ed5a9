from datetime import UTC, datetime, timedelta

import pytest

from scipro_agent.errors import UsageError
from scipro_agent.providers.batches import Progress, connect_batches
from scipro_agent.providers.catalog import connect
from scipro_agent.providers.errors import (
    ContextOverflow,
    Fatal,
    ProviderError,
    RateLimited,
    Transient,
)
from tests.support.asking import question
from tests.support.loopback import KEYS, OVERFLOW, Failure


@pytest.fixture(params=["openai", "anthropic"])
def model(request, server):
    return server.model(request.param)


@pytest.fixture
def batches(model):
    return connect_batches(model)


def requests_for(model, *prompts):
    provider = connect(model)
    return {prompt: provider.build(question(prompt)) for prompt in prompts}


def test_a_batch_from_start_to_end(server, model, batches):
    failures = {"long": OVERFLOW, "unlucky": Failure(500)}
    server.script = lambda seen: failures.get(seen.prompt, f"{seen.prompt}\u2028!")
    server.hold_batches = True
    requests = requests_for(model, "a", "long", "b", "unlucky")
    batch_id = batches.submit("tag", requests)
    assert batches.poll(batch_id) == Progress(ended=False, total=4, succeeded=0, failed=0)
    server.hold_batches = False
    assert batches.poll(batch_id) == Progress(ended=True, total=4, succeeded=2, failed=2)
    results = dict(batches.results(batch_id))
    texts = [connect(model).parse(requests[name], results[name]).text for name in "ab"]
    assert texts == ["a\u2028!", "b\u2028!"]
    assert (type(results["long"]), type(results["unlucky"])) == (ContextOverflow, Transient)


def test_an_echoed_key_is_struck_from_results(server, model, batches):
    key = KEYS[f"{model.spec.partition('/')[0].upper()}_API_KEY"]
    server.script = [key, Failure(400, key)]
    batches.poll(batch_id := batches.submit("tag", requests_for(model, "a", "b")))
    assert repr(list(batches.results(batch_id))).count("[key]") == 2


@pytest.mark.parametrize("ending", ["expired", "cancelled", "failed"])
def test_every_request_of_an_unfinished_batch_is_accounted_for(server, model, batches, ending):
    server.batch_ending = ending
    batch_id = batches.submit("tag", requests_for(model, "a", "b"))
    assert batches.poll(batch_id).ended
    results = list(batches.results(batch_id))
    assert sorted(name for name, _ in results) == ["a", "b"]
    assert all(isinstance(error, Transient) and not error.billed for _, error in results)


def test_a_batch_too_large_for_the_queue_is_rate_limited(server):
    server.batch_ending, model = "failed", server.model("openai")
    batches = connect_batches(model)
    ((_, error),) = batches.results(batches.submit("tag", requests_for(model, "a")))
    assert type(error) is RateLimited
    assert "Enqueued token limit" in str(error)


def test_a_batch_whose_id_was_lost_is_found_and_not_sent_twice(server, model, batches):
    known = [batches.submit("earlier", requests_for(model, "x", "y"))]
    since = datetime.now(UTC)
    assert batches.find("tag", since, 2, known) is None
    server.on_batch = lambda batch_id: Failure(502)
    with pytest.raises(Transient):
        batches.submit("tag", requests_for(model, "a", "b"))
    _, lost = server.batches
    server.on_batch = None
    for _ in range(4):
        batches.submit("someone else's", requests_for(model, "z"))
    assert batches.find("tag", since, 2, known) == lost
    assert batches.find("tag", since, 2, [*known, lost]) is None


def test_an_old_batch_of_the_same_size_is_not_mistaken_for_ours(model, batches):
    batches.submit("earlier", requests_for(model, "x"))
    assert batches.find("tag", datetime.now(UTC) + timedelta(hours=1), 1, []) is None


def test_sizes_add_up_to_what_is_sent(server, model, batches):
    requests = requests_for(model, "a", "b")
    requests["b"]["metadata"] = {"user_id": "Å\t" * 5000}
    batches.submit("tag", requests)
    size = sum(batches.size(name, request) for name, request in requests.items())
    assert 0 <= len(server.traffic[0].content) - size < 400


def test_a_missing_batch_is_told_from_a_missing_model(batches):
    for call in (batches.poll, lambda batch_id: list(batches.results(batch_id))):
        with pytest.raises(ProviderError, match="does not know") as caught:
            call("batch_gone")
        assert not isinstance(caught.value, Fatal | Transient)


def test_other_providers_have_no_batches(server):
    with pytest.raises(UsageError, match="--batch works with"):
        connect_batches(server.model("compatible"))
