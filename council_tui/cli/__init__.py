"""The `council` command."""

import gc
import sys


def main() -> None:
    # The two commonest uses need no parser, and should not wait for one to load.
    arguments = sys.argv[1:]
    if arguments == ["--version"]:
        from council_tui import __version__

        print(__version__)
        return
    # With the default threshold, collections take a tenth of the start-up, and stall painting.
    gc.set_threshold(50_000)
    from council_tui.cli.invocation import Invocation, guarded

    with guarded(as_json="--json" in arguments):
        if arguments:
            from council_tui.cli.program import run

            run(arguments)
        else:
            from council_tui.cli.launch import open_app

            open_app(Invocation())
