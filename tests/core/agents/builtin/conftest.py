import os

import pytest

from council_tui.core.agents.builtin.tools.base import ToolContext
from council_tui.core.agents.builtin.tools.toolbox import Toolbox
from council_tui.core.agents.file_access import FileAccess
from council_tui.core.domain.config import Security
from council_tui.core.domain.conversation import ToolCall
from council_tui.core.domain.key_redaction import KeyGuard
from council_tui.core.domain.roles import ROLES
from council_tui.core.store.paths import locate
from council_tui.core.store.store import Store
from council_tui.core.workspace.repository import Repository
from council_tui.core.workspace.shell.shell import Shell
from tests.conftest import KEY


@pytest.fixture
async def tools_at():
    """Calls a writer's tools in a folder, with no model."""

    shells = []

    def at(folder):
        repository = Repository(
            Store(locate(os.environ, folder), os.environ), os.environ, KeyGuard([KEY])
        )
        shells.append(shell := Shell(repository, folder, folder, None, Security(sandbox="off")))
        files = FileAccess(repository.git, folder, logs=shell.logs)
        context = ToolContext(files, repository, None, None, lambda text: None, shell)
        toolbox = Toolbox(ROLES["debugger"], context, ["git_history"])
        return lambda name, **arguments: toolbox.run(ToolCall("call", name, arguments))

    yield at
    for shell in shells:
        await shell.aclose()


@pytest.fixture
def use(tools_at, repo):
    return tools_at(repo.path)
