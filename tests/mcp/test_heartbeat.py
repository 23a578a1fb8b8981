"""Progress notifications."""

import asyncio

from council_tui.mcp import heartbeat


async def test_a_notification_that_fails_stops_no_other():
    sent = []

    async def notify(count, total, message):
        sent.append(count)
        raise BrokenPipeError

    pulse = heartbeat.Heartbeat(notify)
    sending = asyncio.create_task(pulse.send())
    pulse.tell("One")
    pulse.tell("Two")
    await pulse.flush()
    sending.cancel()
    assert sent == [1, 2]
