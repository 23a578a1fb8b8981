"""Opening the app."""

import asyncio
import sys

from council_tui.cli.invocation import Invocation
from council_tui.core import CouncilError
from council_tui.tui.app import CouncilApp


def open_app(invocation: Invocation) -> None:
    async def session() -> CouncilApp:
        async with invocation.council("app", detached=True) as council:
            return await _shown(CouncilApp(council))

    app = asyncio.run(session())
    if app.return_value == "demo":
        open_demo()
    sys.exit(app.return_code)


def open_demo() -> None:
    from council_tui.demo import session as demo_session

    async def session() -> CouncilApp:
        async with demo_session.open_demo() as demo:
            return await _shown(CouncilApp(demo.council, demo.request, demo_session.LABEL))

    sys.exit(asyncio.run(session()).return_code)


async def _shown(app: CouncilApp) -> CouncilApp:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise CouncilError("The app needs a terminal. `council --help` lists what works without.")
    await app.run_async()
    await app.context.council.aclose(hung_up=app.hung_up)
    return app
