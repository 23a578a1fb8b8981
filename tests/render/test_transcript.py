from hypothesis import given
from hypothesis import strategies as st

from council_tui.core import Run, Usage
from council_tui.core.domain import events
from council_tui.render.cells import text_of
from council_tui.render.figures import clock, cost
from council_tui.render.palette import DARK, Palette
from council_tui.render.transcript import Transcript
from tests.support.texts import hostile_text

PALETTE = Palette(DARK)


def rows_of(*stream, width=30):
    transcript = Transcript()
    transcript.add(stream)
    return [row for block in transcript.blocks for row in block.rows(width, PALETTE)]


def shown(*stream):
    return [text_of(row.segments).rstrip() for row in rows_of(*stream)]


def say(text, **fields):
    return events.AssistantText.model_construct(text=text, **fields)


def style_of(text, rows):
    return next(each.style for row in rows for each in row.segments if each.text == text)


@given(st.lists(hostile_text, max_size=6))
def test_narration_looks_the_same_however_the_stream_was_split(pieces):
    assert rows_of(*map(say, pieces)) == rows_of(say("".join(pieces)))


def test_markdown_is_drawn_and_code_is_left_as_it_is():
    text = "## Plan\n- use **Decimal**\n> `int()` cuts\n```python\nreturn a**b**c\n```\nDone"
    assert shown(say(text)) == ["Plan", "• use Decimal", "│ int() cuts", " return a**b**c", "Done"]
    rows = rows_of(say(text))
    assert style_of("Decimal", rows).bold
    assert style_of("return", rows).color != style_of("Done", rows).color


def test_a_fence_left_open_ends_with_its_reply():
    usage = events.UsageReported(usage=Usage())
    assert shown(say("```\ncode"), usage, say("- prose")) == [" code", "• prose"]


def test_reasoning_is_set_apart():
    assert shown(say("Hmm", reasoning=True), say("So")) == ["┆ Hmm", "So"]


def test_a_line_that_never_ends_is_kept_whole_in_blocks_of_bounded_size():
    transcript = Transcript()
    transcript.add([say("x" * 100)] * 500)
    lengths = [len(block.text) for block in transcript.blocks]
    assert sum(lengths) == 50_000
    assert max(lengths) <= 4100


def test_a_tool_call_is_one_block_shaded_to_the_right_edge():
    stream = (
        events.ToolStarted(tool="edit", args_summary="购物车.py"),
        events.ToolOutput(tool="edit", text="Edited.", ok=True, added=6, removed=2),
    )
    assert shown(*stream) == ["▌edit 购物车.py        +6 −2 ▸"]
    [row] = rows_of(*stream)
    assert {each.style.bgcolor for each in row.segments} == {PALETTE.shade.bgcolor}


def test_a_running_command_shows_its_latest_lines_and_a_failure_says_so():
    running = (
        events.ToolStarted(tool="bash", args_summary="pytest"),
        events.ToolOutput(tool="bash", text="1\n2\n3\n4\n", streaming=True),
    )
    assert shown(*running) == ["▌$ pytest            running ▸", "▌2", "▌3", "▌4"]
    failed = events.ToolOutput(tool="bash", text="1 failed", ok=False)
    assert shown(*running, failed) == ["▌$ pytest           ✗ failed ▸", "▌1 failed"]


def test_a_price_that_nobody_knows_is_never_shown_as_zero():
    def run(price, billing="metered"):
        usage = Usage(input_tokens=5, estimated_cost=price)
        metered = usage if billing == "metered" else Usage()
        return Run.model_construct(usage=usage, metered=metered, billing=billing, cap_share=0.012)

    known, unknown, prepaid = run(0.004), run(None), run(3, "subscription")
    groups = [], [known], [unknown], [known, unknown], [prepaid], [known, prepaid]
    assert list(map(cost, groups)) == ["", "$0.0040", "$?", "$0.0040 + $?", "plan 1.2%", "$0.0040"]


def test_the_clock():
    assert [clock(ms) for ms in (-5, 134_000, 3_661_000)] == ["0:00", "2:14", "1:01:01"]
