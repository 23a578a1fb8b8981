"""Run by any Python that starts in a worktree or a check, to load the modules beside it.

They run in the project's own interpreter, so they use nothing newer than Python 3.6.
"""

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

_HERE = os.path.dirname(os.path.realpath(__file__))


def _load(name: str) -> None:
    """Under a name that is no file's, since a project's coverage limit would count its lines."""
    module = sys.modules[name] = type(sys)(name)
    with open(os.path.join(_HERE, f"{name}.py"), "rb") as file:
        exec(compile(file.read(), f"<{name}>", "exec"), module.__dict__)


def _run_the_one_that_this_hides() -> None:
    spec = PathFinder.find_spec(__name__, [p for p in sys.path if os.path.realpath(p) != _HERE])
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


if os.environ.get("COUNCIL_REDIRECT_FROM") and os.environ.get("COUNCIL_REDIRECT_TO"):
    _load("council_redirect")
if os.environ.get("COUNCIL_TEST_RESULTS"):
    _load("council_results")
    _load("council_pytest")
_run_the_one_that_this_hides()
