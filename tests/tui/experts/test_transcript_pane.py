import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from council_tui.core.domain import events
from tests.support.app import LARGE, using
from tests.support.texts import hostile_text


@pytest.fixture
def stream(staging):
    """Of a live scout that has said a hundred lines."""
    staging.begin(run := staging.run("exec_1"))
    stream = staging.stream(run)
    stream.write(events.AssistantText(text="".join(f"line {n}.\n" for n in range(100))))
    yield stream
    stream.close()


def read(stream, text):
    stream.write(events.ToolStarted(tool="read", args_summary="calc.py"))
    stream.write(events.ToolOutput(tool="read", text=text, ok=True))


async def test_reading_back_is_not_pulled_to_the_tail(council, stream):
    async with using(council) as user:
        await user.see("line 99.")
        await user.press("pageup", "pageup")
        before = user.rows[2:20]
        assert "line 45." in user.text
        stream.write(events.AssistantText(text="fresh\n" * 50))
        await user.settle()
        assert [row[:60] for row in user.rows[2:20]] == [row[:60] for row in before]
        await user.press("end")
        stream.write(events.AssistantText(text="the latest"))
        await user.see("the latest")


async def test_the_wheel_scrolls_back_and_follows_again_at_the_end(council, stream):
    async with using(council) as user:
        await user.see("line 99.")
        await user.wheel(-2, "line 90.")
        await user.see("line 93.", without="line 94.")
        await user.wheel(2, "line 90.")
        stream.write(events.AssistantText(text="the latest"))
        await user.see("the latest")


async def test_search_finds_folded_output_and_goes_round_the_end(council, stream):
    read(stream, "first\nLine 7. 购物车\nlast")
    async with using(council) as user:
        await user.see("3 lines ▸", without="购物车")
        await user.press("/")
        await user.type("line 7.")
        await user.see("›▌Line 7. 购物车")
        await user.press("enter")
        await user.see("›line 7.")
        await user.press("up", "escape")
        await user.see("›▌Line 7. 购物车", "n new task")


async def test_tool_output_folds_by_key_and_by_click(council, stream):
    read(stream, "inside\nit")
    async with using(council) as user:
        await user.see("2 lines ▸")
        await user.press("up", "enter")
        await user.see("▌inside")
        await user.click("read calc.py")
        await user.see(without="▌inside")
        await user.press("f", "end")
        read(stream, "later")
        await user.see("▌inside", "▌later")


async def test_copying_gives_the_text_without_frames_or_wrapping(council, stream):
    long = "先看一下购物车的折扣逻辑，" * 3 + "and then the retry path that holds the lock"
    stream.write(events.AssistantText(text=long))
    async with using(council) as user:
        await user.see("the lock")
        await user.press("up", "y")
        assert user.app.clipboard == long
        await user.press("home", "down", "v", "down", "y")
        assert user.app.clipboard == "line 0.\nline 1."
        await user.pilot.mouse_down(offset=user.place_of("3."))
        await user.pilot.hover(offset=user.place_of("e 4."))
        await user.pilot.mouse_up(offset=user.place_of("e 4."))
        assert user.app.clipboard == "3.\nline"


async def test_experts_that_do_not_fit_are_one_key_away(council, staging):
    for number in range(1, 4):
        staging.begin(run := staging.run(f"exec_{number}"))
        staging.record(run, events.AssistantText(text=f"I am number {number}."))
    async with using(council) as user:
        await user.see("I am number 1.", "←→ 2 more", without="number 2")
        await user.press("left")
        await user.see("I am number 3.", "3 ▶ scout", "←→ 2 more")
        await user.press("2")
        await user.see("I am number 2.")
        await user.pilot.resize_terminal(*LARGE)
        await user.see("number 1.", "number 2.", "number 3.", without="more")
        await user.press("z")
        await user.see("number 2.", without="Roster")
        assert "number 1." not in user.text
        await user.press("z")
        await user.see("number 1.", "Roster")


async def test_with_recording_off_a_pane_shows_counts_and_how_to_turn_it_on(council, staging):
    staging.begin(staging.run("exec_1", recorded=False, message_count=2, tool_calls=3))
    async with using(council) as user:
        await user.see("2 messages, 3 tool calls, 9,800 tokens", "Not recorded. R,")


@settings(max_examples=6)
@given(texts=st.lists(hostile_text, min_size=6, max_size=6), width=st.integers(40, 140))
async def test_no_text_moves_a_frame_on_screen(council, staging, texts, width):
    staging.close()
    run = staging.run(f"exec_{len(staging.store.runs.all())}", task=texts[0], model=texts[1])
    staging.begin(run)
    staging.record(
        run,
        events.AssistantText.model_construct(text=texts[2]),
        events.ToolStarted.model_construct(tool="bash", args_summary=texts[3]),
        events.ToolOutput.model_construct(tool="bash", text=texts[4]),
        events.AssistantText(text="END"),
    )
    async with using(council, (width, 40)) as user:
        await user.see("END")
        assert all(row[-1] in "┓┃┛▐" for row in user.rows[1:-3])
        user.app.notify(texts[5])
        for key in ("f", "h"):
            await user.press(key)
            assert {cell_len(row) for row in user.rows} == {width}
            assert "\x1b" not in user.text


async def test_a_call_that_ends_just_before_its_expert_is_not_shown_as_stopped(council, staging):
    staging.begin(run := staging.run("exec_1"))
    staging.record(run, events.Check(status="running", command="pytest"))
    async with using(council) as user:
        await user.see("running")
        staging.record(run, events.Check(status="failed", command="pytest"))
        staging.close()
        staging.end(run)
        await user.see("✓ Done.", "✗ failed", without="stopped")
        assert user.text.count("check pytest") == 1
