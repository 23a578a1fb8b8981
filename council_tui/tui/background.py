"""Work that a widget does in the background, and that ends with it."""

from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from textual.dom import DOMNode


def restart(node: DOMNode, work: Callable[..., Coroutine[Any, Any, object]], *args: object) -> None:
    """Run `work`, in place of any earlier call of it that is still going."""
    # Not called yet: a coroutine that is replaced before it starts would warn on the screen.
    start: Any = partial(work, *args)
    node.run_worker(start, work.__name__, work.__name__, exclusive=True)
