import pytest

from scipro_agent import UsageError, estimate
from tests.support.loopback import Loopback, Step
from tests.support.runs import edges, only_row, rows, run_model

TEN_CENTS = Step("Answer: 1", output_tokens=100_000)
PRICE = (0, 1)


def test_the_cap_covers_earlier_runs_and_stops_at_it(tmp_path):
    with Loopback(TEN_CENTS) as server:
        for cap, asked in [(0.3, 3), (0.3, 3), (0.45, 5)]:
            ended = run_model(server, tmp_path, edges(8), price=PRICE, max_cost=cap, concurrency=1)
            assert (server.count, ended.left) == (asked, 8 - asked)
    assert ended.cost == pytest.approx(0.5)
    assert ended.reasons == ("--max-cost 0.45 was reached",)
    assert {row["status"] for row in rows(tmp_path)} == {"answered"}


def test_the_overshoot_is_at_most_the_requests_in_flight(tmp_path):
    slow = Step("Answer: 1", output_tokens=100_000, delay=0.05)
    with Loopback(slow) as server:
        run_model(server, tmp_path, edges(12), price=PRICE, max_cost=0.15, concurrency=4)
    assert 2 <= server.count <= 2 + 3


def test_attempts_that_are_not_selected_do_not_count(tmp_path):
    with Loopback(TEN_CENTS) as server:
        run_model(server, tmp_path, edges(4)[:3], price=PRICE)
        assert run_model(server, tmp_path, edges(4)[3:], price=PRICE, max_cost=0.2).complete


def test_a_cap_needs_a_price(tmp_path):
    with Loopback(TEN_CENTS) as server, pytest.raises(UsageError, match="--price"):
        run_model(server, tmp_path, max_cost=1)
    assert not server.traffic


def test_an_unknown_cost_is_not_zero_and_a_later_price_fills_it_in(tmp_path):
    with Loopback(TEN_CENTS) as server:
        assert run_model(server, tmp_path).cost is None
        assert only_row(tmp_path)["cost"] is None
        assert run_model(server, tmp_path, price=PRICE).cost == pytest.approx(0.1)
    assert only_row(tmp_path)["cost"] == pytest.approx(0.1)


def test_a_server_that_reports_no_usage_cannot_slip_past_the_cap(tmp_path):
    with Loopback(Step("Answer: 1", usage=False)) as server:
        ended = run_model(server, tmp_path, edges(8), price=PRICE, max_cost=0.05, concurrency=1)
    assert (server.count, ended.cost) == (3, None)


def of_turns(turns):
    return lambda seen: (
        TEN_CENTS if len(seen.results) == turns - 1 else Step(code="1", output_tokens=100_000)
    )


def test_under_a_rising_cap_no_turn_is_paid_for_twice(tmp_path, sandboxes):
    with Loopback(of_turns(30)) as server:
        for cap in (0.5, 1, 1.5, 2, 2.5):
            assert not run_model(server, tmp_path, mode="sandbox", price=PRICE, max_cost=cap).scored
            assert (only_row(tmp_path)["cause"], server.count) == ("stopped", 10 * cap)
        assert run_model(server, tmp_path, mode="sandbox", price=PRICE, max_cost=3).complete
    assert (server.count, only_row(tmp_path)["cost"]) == (30, pytest.approx(3))


@pytest.mark.parametrize("turns", [3, 10])
def test_the_cap_buys_scores(tmp_path, sandboxes, turns):
    options = {"mode": "sandbox", "price": PRICE, "max_cost": 10, "concurrency": 64, "repeats": 8}
    with Loopback(of_turns(turns), log=False) as server:
        ended = run_model(server, tmp_path, edges(8), **options)
    assert ended.scored * turns * 0.1 >= 0.9 * ended.cost
    assert 9 <= round(ended.cost, 6) <= 10.5


def test_a_corrected_price_reprices_what_an_earlier_one_priced(tmp_path):
    with Loopback(TEN_CENTS) as server:
        costs = [run_model(server, tmp_path, price=(0, price)).cost for price in (1000, 1)]
    assert costs == pytest.approx([100, 0.1])


def test_a_price_for_a_local_model_does_not_make_a_listed_one_free(tmp_path):
    options = {"mode": "text", "price": (0, 0), "baselines": False, "out": tmp_path}
    listed, local = estimate(["openai/gpt-6-luna", "ollama/qwen3"], edges(), **options)
    (alone,) = estimate("openai/gpt-6-luna", edges(), **options)
    assert listed.low.cost > local.low.cost == alone.low.cost == 0
