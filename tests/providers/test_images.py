import pytest

from scipro_agent.providers import images
from scipro_agent.providers.errors import Fatal
from tests.support.asking import ask, converse, png, question
from tests.support.loopback import Step


def test_plots_reach_the_model(server, prefix):
    server.script = [Step(code=["plot()", "plot()"]), "Answer: 1"]
    converse(server.model(prefix), images=(png(4), png(2000)))
    assert server.requests[1].images == [png(4), png(2000)] * 2
    assert server.requests[1].results == ["42", "42"]


@pytest.mark.parametrize(
    "image",
    [png(2001), png(padding=images.MOST_BYTES_EACH), b"GIF89a" * 9, png()[:20]],
    ids=["wide", "heavy", "gif", "stub"],
)
def test_a_plot_that_a_provider_would_refuse_becomes_a_note(server, image):
    server.script = [Step(code="plot()"), "Answer: 1"]
    converse(server.model("anthropic"), images=(image, png()))
    assert server.requests[1].images == [png()]
    assert "not shown" in server.requests[1].results[0]


def test_the_allowance_runs_out_without_changing_the_history(server, prefix):
    server.script = [*[Step(code="plot()", reasoning="Signed.")] * 4, "Answer: 1"]
    converse(server.model(prefix), images=(png(),) * 40)
    assert [len(seen.images) for seen in server.requests] == [0, 40, 80, 100, 100]
    assert "no room" in server.requests[-1].results[-1]
    histories = [seen.body.get("messages") or seen.body["input"] for seen in server.requests]
    assert all(histories[-1][: len(history)] == history for history in histories)


def test_a_model_that_takes_no_images_stops_the_run(server, prefix):
    server.vision = False
    with pytest.raises(Fatal, match="without --mode image"):
        ask(server.model(prefix), question("Look:", png()))


def test_a_request_stays_under_twenty_megabytes(server):
    server.script = [Step(code="plot()"), "Answer: 1"]
    converse(server.model("gemini"), images=(png(padding=3_000_000),) * 7)
    assert len(server.requests[1].images) == 3
    assert len(server.traffic[1].content) < 20e6
