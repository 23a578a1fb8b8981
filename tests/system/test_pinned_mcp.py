"""What an MCP client gets, against `pins/`. `pinning.py` says how to rewrite them."""

import json
import re

from tests.support.panels import over_stdio
from tests.system import scenery
from tests.system.pinning import Pins, indented
from tests.system.scenery import CHECK, TASK

TIMEOUT = 600_000


class Host:
    """Calls tools, and pins each reply."""

    def __init__(self, client, pins):
        self._client, self._pins = client, pins

    async def __call__(self, tool, **arguments):
        result = await self._client.call_tool(tool, arguments)
        [block] = result.content
        assert result.structured_content is None
        is_json = tool.startswith("expert_") and not result.is_error
        reply = json.loads(block.text) if is_json else block.text
        text = "[tool error] " * result.is_error + (indented(reply) if is_json else reply)
        self._pins.add(f"> {tool} {json.dumps(arguments)}", text)
        return reply

    async def start(self, role, task):
        """The id of an expert, once it has ended or asked."""
        started = await self("expert_delegate", role=role, task=task, timeoutMs=TIMEOUT)
        await self("expert_wait", executionIds=[started["executionId"]], timeoutMs=TIMEOUT)
        return started["executionId"]


async def test_the_tools_and_their_replies(repo, roster, server, tmp_path, monkeypatch, request):
    scenery.arrange(repo, roster, server)
    monkeypatch.chdir(repo.path)
    listing, replies = Pins(tmp_path, request.config), Pins(tmp_path, request.config)
    async with over_stdio() as client:
        listing.add("# server", f"{client.server_info.name}\n{client.instructions}")
        for tool in (await client.list_tools()).tools:
            data = tool.model_dump(mode="json", by_alias=True, exclude_none=True)
            listing.add(f"# {tool.name}", indented(data))
        await use_experts(Host(client, replies))
        await use_the_panel(Host(client, replies))
    listing.compare("mcp_tools")
    replies.compare("mcp_replies")


async def use_experts(host):
    await host("expert_inspect")
    await host("expert_build", task=TASK, constraints={"costPolicy": "economy"})
    writer = await host.start("implementation-worker", TASK)
    await host("expert_result", executionId=writer)
    await host("expert_verify", executionId=writer, command=CHECK.split())
    await host("expert_feedback", executionId=writer, verificationPassed=True)
    await host("expert_cleanup", executionId=writer)

    asker = await host.start("scout", "Ask me about the style")
    await host("expert_status", view="running")
    await host("expert_respond", executionId=asker, response={"kind": "decision", "choice": "Tabs"})
    await host("expert_wait", executionIds=[asker], timeoutMs=TIMEOUT)
    await host("expert_result", executionId=asker)

    stopped = await host.start("scout", "Ask me again")
    await host("expert_result", executionId=stopped, includeProgress=True)
    await host("expert_abort", executionId=stopped, reason="No longer needed")

    failure = {"model": "open/small", "type": "test_failure", "summary": "add is wrong"}
    advice = {"currentModel": "open/small", "previousFailures": [failure]}
    await host("expert_escalate", role="debugger", task=TASK, **advice)
    await host("expert_availability_reset", scope="*")
    await host("expert_result", executionId="exec_00000000_000000")
    await host("expert_delegate", role="juggler", task=TASK, timeoutMs=TIMEOUT)


async def use_the_panel(host):
    await host("list_council")
    await host("probe_models")
    await host("ask", model="small", prompt="Tabs or spaces?")
    await host("ask", model="nobody", prompt="Tabs or spaces?")
    material = {"label": "style", "text": "Be consistent."}
    debate = await host("ask_all", prompt="Tabs or spaces?", materials=[material])
    id = re.search(r"debate_\w*[0-9]\w*", debate)[0]
    await host("revision_prompt", debate_id=id, seat="small")
    await host("revise", debate_id=id, verdict=True)
