"""Steering and aborting an expert from the app."""

from council_tui.demo.stand_in.turns import call
from tests.support.app import using
from tests.support.awkward import is_running
from tests.support.experts import HANG, Gate, bash, hanging_pid, start
from tests.support.scripts import FIX, finish


async def test_steering_reaches_the_focused_expert(council, server):
    gate = Gate(call("ls"))
    async with using(council) as user:
        handle = await start(council, server, gate, finish(), role="scout")
        await user.see("s steer", "Waiting for the model")
        await user.press("s")
        await user.see("Steer the scout", "pane 1 · ")
        await user.type("Only calc.py")
        await user.press("enter")
        await user.see("Sent.")
        gate.open()
        await handle
        await user.see("» Only calc.py", without="Waiting for the model")
    assert "Only calc.py" in server.requests[-1].said[-1]


async def test_aborting_stops_the_command_and_keeps_the_work(council, server):
    async with using(council) as user:
        await start(council, server, FIX, bash(HANG))
        pid = await hanging_pid()
        await user.see("x abort")
        await user.press("x")
        await user.see("Abort the worker")
        await user.press("enter")
        await user.see("aborted")
        await user.review()
        await user.see("return a + b")
    assert not is_running(pid)
