"""The page in a real browser, with the network off."""

import io
import os
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import scipro_agent
from scipro_agent.datafiles.table import Table
from scipro_agent.reports import live
from scipro_agent.reports.breakdowns import DIMENSIONS
from scipro_agent.reports.formats import render
from scipro_agent.reports.page.build import to_html
from scipro_agent.reports.report import build_report
from scipro_agent.runs.store.records import read_records
from scipro_agent.runs.store.writer import Store
from scipro_agent.sandboxes.protocol import Cell
from scipro_agent.suites.catalog import QuestionType
from scipro_agent.suites.question import Label
from scipro_agent.suites.selection import Selection
from scipro_agent.suites.statement import pose
from tests.support.reports import add_baselines, printed
from tests.support.stores import StoreBuilder, question, transcript

PATIENCE_MS = 30_000


def png(seed=0, side=30):
    pixels = np.random.default_rng(seed).integers(256, size=(side, side), dtype=np.uint8)
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium and not os.environ.get("CI"):
        pytest.skip("no chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_page(browser, tmp_path):
    """Opens a store's page, which must then ask for nothing and raise nothing."""
    tab, faults, file = browser.new_page(offline=True), [], tmp_path / "report.html"
    tab.set_default_timeout(PATIENCE_MS)
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("console", lambda message: faults.append(message.text))
    tab.on("request", lambda r: r.url.startswith((file.as_uri(), "data:")) or faults.append(r.url))

    def opened(store):
        printed("report", store, "--format", "html", "--output", file)
        tab.goto(file.as_uri())
        return tab

    yield opened
    tab.close()
    assert not faults


@pytest.fixture(scope="module")
def spectra(tmp_path_factory):
    """Real questions at two resolutions, with each way of drawing an answer."""
    folder = tmp_path_factory.mktemp("spectra")
    log = transcript(Cell("plt.plot(edge)", "fitted 42", "ok", 1.0, (png(),)))
    types = "A1,B1,B1_vF,B2,B4,B5,B6,C1,D2,E1"
    with StoreBuilder(folder) as store:
        for size in (30, 40):
            questions = scipro_agent.load_questions(
                questions=types, noise=[0, 0.2], resolution=size
            )
            store.attempts(store.solver(mode="sandbox"), questions, 0.5, log=log, costs=[0.01])
            store.attempts(store.solver(), questions[:2], "too_long", reason="it did not fit")
            store.attempts(store.solver(), questions[2:], 0.1, costs=[0.1])
            add_baselines(store, questions)
    return folder


def choose(tab, kind, solver="openai/m, sandbox"):
    tab.locator(f'.grid [data-solver="{solver}"] [data-type="{kind}"]').first.click()
    expect(tab.locator("#attempt h2")).to_have_text(f"{kind}_n0: {solver}")


def test_the_page_has_its_tables_and_charts_and_fits_a_phone(open_page, spectra):
    tab = open_page(spectra)
    expect(tab.locator("table").first).to_contain_text(re.compile(r"0\.100\s*0\.500\s*\+0\.400"))
    for axis in ("noise", "resolution", "US dollars"):
        chart = tab.locator(f'svg[aria-label^="score against {axis}"]').first
        text, sandbox = (chart.locator(f".{mode} circle").first for mode in ("text", "sandbox"))
        assert text.bounding_box()["y"] > sandbox.bounding_box()["y"]
    tab.set_viewport_size({"width": 375, "height": 700})
    assert tab.evaluate("document.documentElement.scrollWidth") <= 375
    gain = tab.get_by_text("+0.400", exact=True).first.bounding_box()
    assert gain["x"] + gain["width"] <= 375


def test_a_cell_of_the_grid_leads_to_the_spectrum_and_the_transcript(open_page, spectra):
    tab = open_page(spectra)
    for kind in ("B1", "B1_vF", "B4", "B6", "C1", "D2", "E1", "A1"):
        choose(tab, kind)
        truth, answer = (tab.get_attribute(f"#attempt path.{n}", "d") for n in ("truth", "answer"))
        assert "L" in truth and "L" in answer and truth != answer
    expect(tab.locator("#attempt .cell pre")).to_have_text("plt.plot(edge)")
    expect(tab.locator("#attempt .output pre")).to_have_text("fitted 42")
    expect(tab.locator("#attempt img")).to_have_js_property("naturalWidth", 30)

    # The true Fermi level lies where the picture turns from dark above to bright below.
    picture = tab.locator("#attempt image")
    box, line = picture.bounding_box(), tab.locator("#attempt path.truth").bounding_box()
    level = round(line["y"] + line["height"] / 2 - box["y"])
    rows = np.asarray(Image.open(io.BytesIO(picture.screenshot())).convert("RGB")).mean(axis=1)
    red, green, _ = rows.T
    assert red[level - 40] < 60 and red[level + 40] > 220
    assert (green - red)[level - 2 : level + 3].max() > 50, "the line itself can be seen"


def test_attempts_can_be_filtered_and_linked_to(open_page, spectra):
    tab = open_page(spectra)
    choose(tab, "A1", "openai/m, text")
    expect(tab.locator("#attempt dl")).to_contain_text("too_long: it did not fit")
    tab.select_option("[name=type]", "")
    tab.select_option("[name=why]", "answered")
    expect(tab.locator("#count")).to_have_text("18 of 160")
    tab.locator("#list button").last.click()
    tab.reload()
    expect(tab.locator("#attempt h2")).to_have_text("E1_n20: openai/m, text")


def test_replies_are_markdown_and_transcripts_can_be_searched_and_reached_from_a_count(
    open_page, tmp_path
):
    with StoreBuilder(tmp_path) as store:
        marked = "A **bold** [link](http://127.0.0.1:9) ![x](http://127.0.0.1:9/x.png) fit"
        store.attempt(store.solver(), question(), 1, log=transcript(final=marked))
        log = transcript(Cell("fit()", "Singular matrix", "raised", 1.0))
        store.attempt(store.solver(), question("B1"), 0.5, answer=-1.0, log=log)
    tab = open_page(tmp_path)
    expect(tab.locator(".markdown strong")).to_have_text("bold")
    assert tab.locator(".markdown :is(a, img)").count() == 0
    tab.fill("[name=search]", "singular MATRIX")
    expect(tab.locator("#count")).to_have_text("1 of 2")
    expect(tab.locator("#attempt .found pre")).to_have_text("Singular matrix")
    for why, shown in (("exact", "A1_n0"), ("sign", "B1_n0")):
        tab.click(f"[data-why={why}]")
        expect(tab.locator("#attempt h2")).to_contain_text(shown)


def test_a_curve_is_drawn_with_its_answer(open_page, tmp_path):
    plain = question()
    curve = replace(
        plain.problem, contents=plain.problem.files() | {"D.csv": b"Energy,Counts\n0,9\n1,5\n2,1\n"}
    )
    with StoreBuilder(tmp_path) as store:
        store.attempt(store.solver(), replace(plain, problem=curve), 0.5)
    tab = open_page(tmp_path)
    curve, truth, answer = (
        tab.locator(f"#attempt path.{name}").bounding_box() for name in ("curve", "truth", "answer")
    )
    assert curve["x"] < truth["x"] < answer["x"] < curve["x"] + curve["width"]


def test_a_users_own_answers_are_drawn_over_the_data_or_else_beside_it(open_page, tmp_path):
    table = Table("T (K)", "R (Ω)", np.arange(5.0), None, np.arange(5.0))
    cases = [
        ("K", "number", 2.0, 1),
        ("Ω", "number", 2.0, 2),
        ("Ω", "per_row", [1.0, 2, 3, 4, 5], 2),
    ]
    with StoreBuilder(tmp_path) as store:
        for number, (unit, form, truth, _) in enumerate(cases):
            kind, label = (
                QuestionType("", "level", unit, form, 0.5, 0.5),
                Label("/mine", f"q{number}", ""),
            )
            store.attempt(store.solver(), pose(kind, label, [], (table, truth)), 0.5)
    tab = open_page(tmp_path)
    for number, (_, form, _, figures) in enumerate(cases):
        tab.locator("#list button").nth(number).click()
        expect(tab.locator("#attempt h2")).to_contain_text(f"q{number}")
        assert tab.locator("#attempt figure").count() == figures
        assert "outside" not in tab.locator("#attempt figcaption").last.inner_text()
        truth, answer = (
            tab.locator(f"#attempt path.{n}").bounding_box() for n in ("truth", "answer")
        )
        assert truth["x"] < answer["x"] if form == "number" else truth["y"] > answer["y"]


def test_making_a_page_shows_progress_on_stderr(study, monkeypatch, capsys):
    monkeypatch.setattr(live, "SECONDS_BETWEEN_LINES", 0)
    render(read_records([study], Selection(patterns=("A1",))), "html", "standard")
    printed = capsys.readouterr()
    assert "Spectra: 4 of 5" in printed.err and "Transcripts: 19 of 20" in printed.err
    assert not printed.out


def test_hostile_text_stays_text(open_page, hostile):
    tab = open_page(hostile)
    tab.locator('.grid [data-solver$="sandbox"] button').first.click()
    tag = "</script><script>window.ran=1</script><img src=x"
    for place in (
        "td",
        ".legend",
        "#list",
        "#attempt h2",
        "#attempt svg",
        ".reply >> nth=-1",
    ):
        expect(tab.locator(place).first).to_contain_text(tag)
    expect(tab.locator("h1").first).to_contain_text("script><img src=x")
    assert tab.evaluate("[window.ran, document.images.length]") == [None, 0]


def test_an_empty_store_makes_a_page_that_says_so(open_page, tmp_path):
    Store(tmp_path).close()
    expect(open_page(tmp_path).locator("main")).to_contain_text("No attempt has finished yet")


def test_a_page_gives_up_detail_to_stay_within_its_room(tmp_path):
    random = np.random.default_rng(0)
    with StoreBuilder(tmp_path) as store:
        for seed in range(8):
            output = "\n".join(map(str, random.random(1500)))
            log = transcript(Cell("plot()", output, "ok", 1.0, (png(seed, 400),)))
            store.attempt(store.solver(mode="sandbox"), question(seed=seed), 0.5, log=log)
    report = build_report(read_records([tmp_path], Selection()), "standard", DIMENSIONS)
    whole, tight = to_html(report), to_html(report, room=150_000)
    assert len(tight) < 200_000 < 1_000_000 < len(whole)
    assert tight.count("data:image/webp") == 8
