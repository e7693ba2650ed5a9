"""The readers of frames, lines and replies, on any bytes cut anywhere."""

import base64
import contextlib
import io
import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipro_sandbox import wire
from scipro_sandbox.cell import CellRecord
from scipro_sandbox.output import Console, Excerpt, Prints, plain

from scipro_agent.sandboxes.connection import BrokenStream, Lines, longest_line, read_cell
from scipro_agent.sandboxes.containers import Frames
from scipro_agent.sandboxes.protocol import Limits, SandboxFault
from tests.support.sandboxes import reply

SIZES = st.lists(st.integers(1, 20), min_size=1)
ANY_TEXT = st.text(st.characters(exclude_categories=()) | st.sampled_from("\x1b[m\r\n\0\ud800"))
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | ANY_TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=4,
)


def pieces(data, sizes):
    stream = io.BytesIO(data)
    return itertools.takewhile(bool, map(stream.read, itertools.cycle(sizes)))


def lines_in(chunks, limit):
    lines = Lines(limit)
    for chunk in chunks:
        lines.feed(chunk)
        yield from iter(lines.take, None)


def picture(size, form="PNG"):
    Image.new("L", size).save(file := io.BytesIO(), form)
    return base64.b64encode(file.getvalue()).decode()


@given(st.lists(st.text(st.characters(exclude_characters="\n", codec="utf-8"))), SIZES, SIZES)
def test_lines_and_characters_split_by_frames_and_by_reads_are_reassembled(texts, frames, reads):
    payloads = [b"", *pieces("".join(f"{text}\n" for text in texts).encode(), frames)]
    stream = b"".join(
        bytes([1 + len(payload) % 2, 0, 0, 0]) + len(payload).to_bytes(4) + payload
        for payload in payloads
    )
    found = lines_in(map(Frames().feed, pieces(stream, reads)), 10_000)
    assert [line.decode() for line in found] == texts


@given(st.binary(min_size=8), SIZES)
def test_a_frame_is_refused_by_its_header_alone(data, sizes):
    frames = Frames()
    is_header = data[:4] in (b"\1\0\0\0", b"\2\0\0\0")
    with contextlib.nullcontext() if is_header else pytest.raises(SandboxFault):
        assert not any(map(frames.feed, pieces(data[:8], sizes)))


def test_a_frame_that_claims_4_gb_is_passed_on_as_it_comes():
    assert Frames().feed(b"\1\0\0\0\xff\xff\xff\xffabc") == b"abc"


@given(st.lists(st.sampled_from([b"x", b"xxxx", b"\r", b"\n"])).map(b"".join), SIZES)
def test_a_line_is_refused_exactly_when_it_passes_the_limit(data, sizes):
    *whole, _ = parts = data.split(b"\n")
    found = []
    with pytest.raises(BrokenStream) if max(map(len, parts)) > 6 else contextlib.nullcontext():
        found.extend(lines_in(pieces(data, sizes), 6))
    assert found == list(itertools.takewhile(lambda line: len(line) <= 6, whole))


@given(st.sampled_from(sorted(json.loads(reply()))), ANY_JSON)
def test_a_reply_with_any_field_is_refused_or_fit_to_store(field, value):
    with contextlib.suppress(BrokenStream):
        cell = read_cell(reply(**{field: value}), "code", Limits())
        assert cell.output.strip().encode()
        assert cell.output == plain(cell.output)
        assert cell.outcome in ("ok", "raised", "interrupted", "restarted")
        assert 0 <= cell.seconds < float("inf")


@pytest.mark.parametrize(
    "line",
    [
        b"",
        b"\xff",
        b"[" * 100_000,
        b"1" * 100_000,
        wire.READY,
        reply(printed="x" * 40_000),
        reply(seconds=float("nan")),
        reply(data="{"),
        reply(images=[picture((1, 1))] * 5),
        reply(images=[picture((1, 1), "JPEG")]),
        reply(images=[picture((4000, 1))]),
        reply(images=[picture((900, 900))[:200]]),
    ],
    ids=lambda line: ascii(line[:60]),
)
def test_a_malformed_reply_is_refused(line):
    assert read_cell(reply(images=[picture((1, 1))]), "code", Limits()).images
    with pytest.raises(BrokenStream):
        read_cell(line, "code", Limits())


def test_a_fault_of_the_machine_is_not_the_cells():
    with pytest.raises(SandboxFault, match="out of memory"):
        read_cell(b'{"fault": "out of memory"}', "code", Limits())


@given(ANY_TEXT, ANY_TEXT, st.integers(0, 50), st.integers(0, 50))
def test_the_host_accepts_whatever_the_bridge_makes_of_a_cell(printed, value, prints, values):
    limits = Limits(output_characters=100)
    record = CellRecord("id", limits.output_characters)
    record.prints.add(*[printed.encode(errors="replace") * prints] * 2)
    result = {"data": {"text/plain": Excerpt(100, value * values).render()}}
    record.take(
        {"parent_header": {"msg_id": "id"}, "msg_type": "execute_result", "content": result}
    )
    line = json.dumps(record.reply()).encode()
    assert len(line) <= longest_line(limits)
    assert 0 < len(read_cell(line, "code", limits).output.strip()) < 250


@given(st.text("aé🙂\n"), SIZES)
def test_an_excerpt_is_the_head_and_tail_however_the_bytes_come(text, sizes):
    prints = Prints(6)
    for piece in pieces(text.encode(), sizes):
        prints.add(piece)
    cut = f"{text[:3]}\n[{len(text) - 6} characters cut]\n{text[-3:]}"
    assert prints.share() == ((text if len(text) <= 6 else cut).removesuffix("\n"), "")


@given(st.text("ab\r\n"), SIZES)
def test_a_redrawn_line_keeps_its_last_state_however_the_text_comes(text, sizes):
    console = Console(6)
    for piece in pieces(text.encode(), sizes):
        console.add(piece.decode())
    last_states = [line.rstrip("\r").split("\r")[-1] for line in text.split("\n")]
    assert console.render() == Excerpt(6, "\n".join(last_states)).render()


def test_a_progress_bar_on_stderr_erases_nothing_of_stdout():
    prints = Prints(100)
    prints.add(b"result ", b"\r10%\r20%")
    assert prints.share() == ("result 20%", "")
